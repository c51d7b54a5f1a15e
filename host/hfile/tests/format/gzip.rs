//! GZ files of several kinds of data, inflated by flate2 and measured against its level 6.

use std::io::Write;

use flate2::write::GzEncoder;
use hbulk_hfile::{Compression, Encoding, WriterOptions};

use crate::support::{DATA, OwnedCell, blocks, inflate, stored, write};

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ mixed >> 31) % bound
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.below(256) as u8).collect()
    }

    /// Some words are far more common than others.
    fn word(&mut self) -> String {
        let bound = 2 << self.below(12);
        let mut spelling = Random(self.below(bound));
        (0..2 + spelling.below(8)).map(|_| char::from(b"eetaoinshrdlucmp"[spelling.below(16) as usize])).collect()
    }

    fn text(&mut self, words: usize) -> String {
        (0..words).map(|_| self.word() + " ").collect()
    }
}

/// Makes the values of one row.
type Kind = fn(&mut Random) -> Vec<Vec<u8>>;

const RECORDS: Kind = |random| {
    let status = ["settled", "pending", "refused by the receiving bank"][random.below(3) as usize];
    let [account, amount] = [1 << 53, 50_000].map(|bound| random.below(bound).to_string());
    let code = format!("{:x}", random.below(u64::MAX));
    [account, amount, code, status.into(), "mobile".into()].map(Vec::from).into()
};
const WORDS: Kind = |random| (0..5).map(|_| random.word().into()).collect();
const TEXT: Kind = |random| vec![random.text(300).into()];
const JSON: Kind = |random| {
    let (id, name, city, score) = (random.below(1 << 30), random.word(), random.word(), random.below(100));
    vec![format!(r#"{{"id":{id},"user":{{"name":"{name}","city":"{city}"}},"score":{score},"active":true}}"#).into()]
};
const NOISE: Kind = |random| vec![random.bytes(500)];
/// It takes the same room as [`NOISE`] to an encoder that does not look inside values.
const REPEATED_NOISE: Kind = |random| vec![random.bytes(50).repeat(10)];
const CONSTANT: Kind = |_| vec!["yes".into(), vec![0; 300]];
const MIXED: Kind = |random| [RECORDS, TEXT, JSON, NOISE][random.below(4) as usize](random);

const KINDS: [(&str, Kind); 8] = [
    ("records", RECORDS),
    ("words", WORDS),
    ("text", TEXT),
    ("JSON", JSON),
    ("noise", NOISE),
    ("repeated noise", REPEATED_NOISE),
    ("constant", CONSTANT),
    ("mixed", MIXED),
];

/// Stretches of rows, each of a kind and with this many KiB of cells.
fn cells(stretches: &[(Kind, usize)]) -> Vec<OwnedCell> {
    let (mut random, mut cells, mut key) = (Random(1), Vec::new(), 0);
    for &(kind, kibibytes) in stretches {
        let mut len = 0;
        while len < kibibytes << 10 {
            key += 1 + random.below(1 << 40);
            for (column, value) in kind(&mut random).into_iter().enumerate() {
                len += 45 + value.len();
                cells.push(OwnedCell::put(format!("{key:016x}"), format!("column{column}"), value));
            }
        }
    }
    cells
}

fn level_6_len(payload: &[u8]) -> usize {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::new(6));
    encoder.write_all(payload).unwrap();
    encoder.finish().unwrap().len()
}

#[track_caller]
fn assert_valid_and_small(name: &str, stretches: &[(Kind, usize)], options: &WriterOptions) {
    let cells = cells(stretches);
    let plain = write(&cells, options);
    let gz = write(&cells, &WriterOptions { compression: Compression::Gz, ..options.clone() });
    let inflated = blocks(&gz).into_iter().map(|block| (block.magic, inflate(block.stored)));
    let payloads: Vec<_> = inflated.filter(|&(magic, _)| magic.starts_with(DATA)).map(|(_, payload)| payload).collect();
    assert!(payloads == stored(&plain, DATA), "{name}");

    let ours: usize = stored(&gz, DATA).iter().map(|stream| stream.len()).sum();
    let level_6: usize = payloads.iter().map(|payload| level_6_len(payload)).sum();
    assert!(ours as f64 <= 1.2 * level_6 as f64, "{name}: {ours} bytes against {level_6}, with {options:?}");
}

#[test]
fn each_kind_of_data_is_within_a_fifth_of_level_6() {
    let default = WriterOptions::default;
    let small_blocks = WriterOptions { block_size: 1024, ..default() };
    let all_fields = WriterOptions { block_size: 200_000, tags: true, mvcc: true, ..default() };
    for (name, kind) in KINDS {
        for options in [&default(), &small_blocks, &all_fields] {
            assert_valid_and_small(name, &[(kind, 1500)], options);
        }
    }
}

#[test]
fn encoded_blocks_are_within_a_fifth_of_level_6() {
    for (name, kind) in KINDS {
        for encoding in [Encoding::Prefix, Encoding::Diff, Encoding::FastDiff, Encoding::RowIndexV1] {
            assert_valid_and_small(name, &[(kind, 1000)], &WriterOptions { encoding, ..WriterOptions::default() });
        }
    }
}

#[test]
fn data_that_changes_within_a_file_is_within_a_fifth_of_level_6() {
    for (name, stretches) in [
        ("records, then text", &[(RECORDS, 200), (TEXT, 1000)][..]),
        ("records, then JSON", &[(RECORDS, 1200), (JSON, 2000)]),
        ("noise, then records", &[(NOISE, 100), (RECORDS, 2000)]),
        ("noise, then repeated noise", &[(NOISE, 1200), (REPEATED_NOISE, 4000)]),
        ("records and JSON in turns", &[(RECORDS, 128), (JSON, 128)].repeat(10)),
    ] {
        for encoding in [Encoding::None, Encoding::FastDiff] {
            assert_valid_and_small(name, stretches, &WriterOptions { encoding, ..WriterOptions::default() });
        }
    }
}

#[track_caller]
fn assert_mostly_cell_aware(cells: &[OwnedCell]) {
    let file = write(cells, &WriterOptions { compression: Compression::Gz, ..WriterOptions::default() });
    let streams = stored(&file, DATA);
    // Only that encoder gives every symbol a code: 286 for literals and lengths, and 30 for distances.
    let cell_aware = streams.iter().filter(|stream| stream[10..12] == [0xED, 0xFD]).count();
    assert!(cell_aware > streams.len() * 4 / 5, "{cell_aware} of {}", streams.len());
}

#[test]
fn records_get_the_cell_aware_encoder_even_after_text() {
    assert_mostly_cell_aware(&cells(&[(TEXT, 200), (RECORDS, 6000)]));
}

#[test]
fn rows_that_repeat_their_neighbours_get_the_cell_aware_encoder() {
    let copies = |cell: OwnedCell| {
        (b'0'..=b'9').map(move |digit| OwnedCell { row: [&cell.row[..], &[digit]].concat(), ..cell.clone() })
    };
    let mut cells: Vec<_> = cells(&[(RECORDS, 600)]).into_iter().flat_map(copies).collect();
    cells.sort_by(|a, b| (&a.row, &a.qualifier).cmp(&(&b.row, &b.qualifier)));
    assert_mostly_cell_aware(&cells);
}
