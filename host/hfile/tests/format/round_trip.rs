use std::cmp::Reverse;

use hbulk_hfile::{Bloom, CellKind, Column, Encoding, Padded, Qualifier, Writer, WriterOptions, ttl_tag};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{CODECS, OwnedCell, assert_seeks, open, read, seeded, verify, write};

/// Few letters and long shared starts, so that keys often tie or are prefixes of each other.
fn name(least: usize) -> impl Strategy<Value = Vec<u8>> {
    let ending = vec(select(&[0, 1, b'a', 0x7F, 0x80, 0xFF][..]), least..4);
    (select(&[0, 0, 0, 6, 14, 58, 254, 300][..]), ending)
        .prop_map(|(shared, ending)| [vec![b'k'; shared], ending].concat())
}

fn cell() -> impl Strategy<Value = OwnedCell> {
    use CellKind::*;
    let kind = select(&[Put, Put, Put, Delete, DeleteFamilyVersion, DeleteColumn, DeleteFamily][..]);
    let timestamp = select(&[i64::MIN, -300, 0, 1, 256, 1_700_000_000_000, 1_700_000_000_300, i64::MAX][..]);
    let tags = prop_oneof![Just(Vec::new()), any::<i64>().prop_map(|ttl| ttl_tag(ttl).to_vec())];
    let value = prop_oneof![vec(any::<u8>(), 0..40), name(0)];
    (name(1), name(0), value, timestamp, kind, tags).prop_map(|(row, qualifier, value, timestamp, kind, tags)| {
        OwnedCell { timestamp, kind, tags, ..OwnedCell::put(row, qualifier, value) }
    })
}

prop_compose! {
    fn options()(
        (compression, zstd_framing) in select(&CODECS[..]),
        encoding in select(&Encoding::ALL[..]),
        bloom in select(&[Bloom::None, Bloom::Row, Bloom::RowCol, Bloom::RowPrefix(1), Bloom::RowPrefix(7)][..]),
        block_size in select(&[1, 100, 2000, 65536][..]),
        index_chunk_size in select(&[1, 200, 131072][..]),
        bloom_chunk_size in select(&[2, 30, 131072][..]),
        (tags, mvcc) in any::<(bool, bool)>(),
    ) -> WriterOptions {
        WriterOptions {
            compression, zstd_framing, encoding, bloom, block_size, index_chunk_size, bloom_chunk_size, tags, mvcc,
            created_ms: 1234,
            any_timestamp: true,
        }
    }
}

fn key(cell: &OwnedCell) -> (Vec<u8>, Vec<u8>, Reverse<(i64, u8)>) {
    (cell.row.clone(), cell.qualifier.clone(), Reverse((cell.timestamp, cell.kind as u8)))
}

/// After each cell, all that follow in its row and at its timestamp are offered as columns. Also gives how many were taken.
fn write_by_columns(cells: &[OwnedCell], options: &WriterOptions, padding: usize) -> (Vec<u8>, usize) {
    let mut writer = Writer::new(Vec::new(), options.clone()).unwrap();
    let (mut rest, mut taken) = (cells, 0);
    while let Some(first) = rest.split_off_first() {
        writer.append(&first.as_cell()).unwrap();
        let is_alike = |cell: &&OwnedCell| {
            (&cell.row, cell.timestamp, cell.kind) == (&first.row, first.timestamp, CellKind::Put)
                && cell.tags.is_empty()
        };
        let prepare =
            |cell: &OwnedCell| Some((Qualifier::new(&cell.qualifier)?, [&cell.value[..], &vec![7; padding]].concat()));
        let prepared: Vec<_> = rest.iter().take_while(is_alike).map_while(prepare).collect();
        let columns = prepared
            .iter()
            .map(|(qualifier, bytes)| Column { qualifier, value: Padded { bytes, len: bytes.len() - padding } });
        let count = writer.append_columns(columns).map_or(0, |added| added.cells);
        (rest, taken) = (&rest[count..], taken + count);
    }
    (writer.finish().unwrap().0, taken)
}

#[test]
fn columns_are_taken_until_one_is_out_of_order() {
    let mut writer = Writer::new(Vec::new(), WriterOptions::default()).unwrap();
    writer.append(&OwnedCell::put("row", "a", "").as_cell()).unwrap();
    let qualifiers =
        ["b", "long name 1", "long name 2", "long name 2", "z"].map(|name| Qualifier::new(name.as_bytes()).unwrap());
    let columns = qualifiers.iter().map(|qualifier| Column { qualifier, value: Padded { bytes: b"v", len: 1 } });
    assert_eq!(writer.append_columns(columns).map(|added| added.cells), Some(3));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn columns_give_the_same_file_as_cells(mut cells in vec(cell(), 0..200), options in options(), padding in select(&[0, 5, 32][..])) {
        let rows: Vec<_> = cells.iter().take(3).map(|cell| cell.row.clone()).collect();
        for (index, cell) in cells.iter_mut().enumerate() {
            cell.row.clone_from(&rows[index % rows.len()]);
            if index % 10 > 0 {
                (cell.timestamp, cell.kind) = (5, CellKind::Put);
            }
            if index % 10 > 0 || !options.tags {
                cell.tags.clear();
            }
        }
        cells.sort_by_key(key);
        cells.dedup_by_key(|cell| key(cell));
        let (file, taken) = write_by_columns(&cells, &options, padding);
        prop_assert!(file == write(&cells, &options));
        prop_assert!(taken > 0 || cells.len() < 100 || options.block_size < 2000 || options.bloom == Bloom::RowCol);
    }

    #[test]
    fn scans_and_seeks_give_what_was_written(mut cells in vec(cell(), 0..200), options in options()) {
        cells.sort_by_key(key);
        cells.dedup_by_key(|cell| key(cell));
        if !options.tags {
            cells.iter_mut().for_each(|cell| cell.tags.clear());
        }
        let file = write(&cells, &options);
        assert_eq!(read(&file).unwrap(), cells);
        assert_seeks(&file, &cells);

        let mut reader = open(&file).unwrap();
        let mut visited = Vec::new();
        reader.verify(|cell, _| visited.push(OwnedCell::of(*cell))).unwrap();
        assert_eq!(visited, cells);

        // A file records no sizes, and an empty one no Bloom type.
        let WriterOptions { block_size, index_chunk_size, bloom_chunk_size, .. } = options;
        let mut stated = WriterOptions { block_size, index_chunk_size, bloom_chunk_size, ..reader.writer_options() };
        if cells.is_empty() {
            stated.bloom = options.bloom;
        }
        assert_eq!(stated, options);
        assert_eq!(reader.first_row(), cells.first().map(|cell| &cell.row[..]));
        assert_eq!(reader.last_row(), cells.last().map(|cell| &cell.row[..]));
    }

    #[test]
    fn just_the_cells_above_the_last_one_are_taken(mut cells in vec(cell(), 1..100), options in options()) {
        // With the rows in order, it is mostly the rest of the key that decides.
        cells.sort_by_key(|cell| cell.row.first().copied());
        cells.iter_mut().for_each(|cell| cell.row.truncate(1));
        let mut writer = Writer::new(Vec::new(), WriterOptions { tags: true, ..options }).unwrap();
        let mut taken: Vec<OwnedCell> = Vec::new();
        for cell in cells {
            let above = taken.last().is_none_or(|last| key(last) < key(&cell));
            assert_eq!(writer.append(&cell.as_cell()).is_ok(), above, "{cell:?} after {:?}", taken.last());
            taken.extend(above.then_some(cell));
        }
        let (file, summary) = writer.finish().unwrap();
        assert_eq!(read(&file).unwrap(), taken);
        let rows = taken.chunk_by(|a, b| a.row == b.row).count();
        assert_eq!([summary.cells, summary.rows, summary.bytes], [taken.len(), rows, file.len()].map(|n| n as u64));
    }
}

#[test]
fn the_longest_row_and_a_value_of_many_blocks_survive() {
    let value: Vec<u8> = (0..3_000_000u64).map(|index| ((index * index) >> 9) as u8).collect();
    let cells = [OwnedCell::put("a", "", value), OwnedCell::put([0xFF; 32767], [b'q'; 70_000], "")];
    for ((compression, zstd_framing), encoding) in CODECS.into_iter().zip(Encoding::ALL.into_iter().cycle()) {
        let default = WriterOptions::default();
        let file =
            write(&cells, &WriterOptions { compression, zstd_framing, encoding, bloom: Bloom::RowCol, ..default });
        assert!(read(&file).unwrap() == cells);
        assert_eq!(verify(&file).unwrap().data_blocks, 2);
    }
}

#[test]
fn the_longest_family_survives_each_encoding() {
    let cell = |row| OwnedCell { family: vec![b'f'; 127], ..OwnedCell::put(row, "", "") };
    let cells = ["a", "b", "bb"].map(cell);
    for encoding in Encoding::ALL {
        assert_eq!(read(&write(&cells, &WriterOptions { encoding, ..WriterOptions::default() })).unwrap(), cells);
    }
}
