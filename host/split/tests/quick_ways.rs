//! The quick ways through delimited text, held to `Scanner::record`.

use hbulk_split::{Dialect, Escapes, RawField, Scanner};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Mostly whole records of three fields, so that long stretches are regular.
fn text() -> impl Strategy<Value = Vec<u8>> {
    let field = select(&["a", "", "\"\"", "\"b,c\"", "\"d\"\"e\"", "\"f\ng\"", "0123456789 0123456789"][..]);
    let record = (prop::collection::vec(field, 3), select(&["\n", "\r\n", "\r"][..]));
    let noise = select(&["\"", ",", "\n", " ", "\\", "\\\"", "x"][..]);
    let piece =
        prop_oneof![12 => record.prop_map(|(fields, end)| fields.join(",") + end), 1 => noise.prop_map(String::from)];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| (pieces.concat() + "\n").into())
}

fn dialect() -> impl Strategy<Value = Dialect> {
    let escapes =
        select(&[None, Some(Escapes::Usual), Some(Escapes::Spark), Some(Escapes::Mysql), Some(Escapes::Phoenix)][..]);
    (escapes, any::<bool>(), prop::bool::weighted(0.9)).prop_map(|(escapes, trim, quotes)| Dialect {
        separator: b",".into(),
        quote: quotes.then_some(b'"'),
        escape: escapes.map(|_| b'\\'),
        escapes: escapes.unwrap_or(Escapes::Usual),
        trim,
        null: None,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn they_agree_on_each_record_and_on_where_the_last_whole_one_ends(text in text(), dialect in dialect()) {
        let [mut quick, mut plain] = [0; 2].map(|_| Scanner::new(&text, &dialect, 3));
        let mut fields = [RawField::default(); 3];
        let mut start = 0;
        while start < text.len() {
            let record = plain.record(start);
            if record.is_open {
                break;
            }
            if let Some(ends) = quick.usual_record(start, &mut fields) {
                prop_assert_eq!((ends, &fields[..]), ((record.end, record.next), &plain.fields[..]));
                prop_assert!(record.count == 3 && record.fault.is_none() && !record.spans_lines);
            }
            start = record.next;
        }
        prop_assert_eq!(Scanner::new(&text, &dialect, 0).whole_len(), start);
    }
}

#[test]
fn quoted_fields_with_separators_are_usual() {
    let dialect = Dialect {
        separator: b",".into(),
        quote: Some(b'"'),
        escape: None,
        escapes: Escapes::Usual,
        trim: false,
        null: None,
    };
    let mut fields = [RawField::default(); 2];
    assert_eq!(Scanner::new(b"\"a,b\",c\r\n", &dialect, 2).usual_record(0, &mut fields), Some((7, 9)));
    assert_eq!(fields.map(|field| (field.start, field.end, field.quoted)), [(1, 4, true), (6, 7, false)]);
}
