//! Cuts any text into chunks as the reader does, and holds the records to one pass over it, and to the plain twin.
#![no_main]

#[path = "../../host/source/src/delimited/twin.rs"]
mod twin;

use hbulk_split::{Dialect, Escapes, RawField, Scanner, Value, count_line_ends, whole_lines};
use twin::{Record, Twin};

fn split(text: &[u8], dialect: &Dialect, chunk_bytes: usize) -> Vec<Record> {
    let (mut records, mut offset, mut size) = (Vec::new(), 0, chunk_bytes);
    while let rest @ [_, ..] = &text[offset..] {
        let len = if rest.len() <= size {
            rest.len()
        } else {
            Scanner::new(whole_lines(&rest[..size]), dialect, 0).whole_len()
        };
        let (chunk, mut start) = (&rest[..len], 0);
        let mut scanner = Scanner::new(chunk, dialect, 3);
        while start < len {
            let mut fields = [RawField::default(); 3];
            let usual = scanner.usual_record(start, &mut fields);
            let record = scanner.record(start);
            assert!(usual.is_none_or(|ends| ends == (record.end, record.next) && scanner.fields == fields));
            let (line, bytes) = (1 + count_line_ends(&text[..offset + start]), &chunk[start..record.end]);
            let value = |&field| {
                let mut unescaped = Vec::new();
                match dialect.value(chunk, field, &mut unescaped) {
                    Value::Null => None,
                    Value::Verbatim(range) => Some(chunk[range].to_vec()),
                    Value::Unescaped(_) => Some(unescaped),
                }
            };
            if !scanner.is_blank(&record) {
                let is_good = record.fault.is_none() && record.count == 3 && str::from_utf8(bytes).is_ok();
                records.push((
                    line,
                    if is_good { Ok(scanner.fields.iter().map(value).collect()) } else { Err(bytes.into()) },
                ));
            }
            start = record.next;
        }
        (offset, size) = (offset + len, if len == 0 { 2 * size } else { chunk_bytes });
    }
    records
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[choices, chunk_bytes, ref text @ ..] = input else { return };
    let is_set = |bit: u8| choices >> bit & 1 == 1;
    let dialect = Dialect {
        separator: [",", "\t", "||", " "][usize::from(choices & 3)].into(),
        quote: is_set(2).then_some(b'"'),
        escape: is_set(3).then_some(b'\\'),
        escapes: match is_set(3) {
            true => [Escapes::Usual, Escapes::Spark, Escapes::Mysql, Escapes::Postgres][usize::from(choices >> 5 & 3)],
            false => Escapes::Usual,
        },
        trim: is_set(4),
        null: Some(b"N".into()),
    };
    let records = split(text, &dialect, usize::from(chunk_bytes) + 1);
    assert_eq!(records, split(text, &dialect, usize::MAX));
    if dialect.escape.is_none() {
        assert_eq!(records, Twin::records(text, &dialect));
    }
});
