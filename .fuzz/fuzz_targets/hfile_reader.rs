//! Any bytes as an HFile: no panic, no hang and no large allocation. A file that passes `verify` also scans and seeks.

#![no_main]

use std::io::Cursor;

use hbulk_hfile::{Error, Reader};

type File<'a> = Reader<Cursor<&'a [u8]>>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = without_checksums(bytes);
    let outcomes = match Reader::open(Cursor::new(&file[..])) {
        Ok(mut reader) => {
            let mut rows = Vec::new();
            let verified = reader.verify(|cell, offset| {
                if rows.last().is_none_or(|&(_, last)| last != offset) {
                    rows.push((cell.row.to_vec(), offset));
                }
            });
            let middle = rows.get(rows.len() / 2).map(|(row, _)| &row[..]);
            let read = [scan(&mut reader), seek(&mut reader, middle, verified.is_ok())];
            assert!(verified.is_err() || read.iter().all(Result::is_ok), "{read:?}");
            read.into_iter().chain([verified.map(drop)]).collect()
        }
        Err(error) => vec![Err(error)],
    };
    for error in outcomes.into_iter().filter_map(Result::err) {
        assert!(error.offset().is_some() && error.io_error().is_none(), "{error}");
    }
});

fn scan(reader: &mut File) -> Result<(), Error> {
    while reader.advance()? {
        assert!(reader.cell().is_some());
    }
    Ok(())
}

fn seek(reader: &mut File, row: Option<&[u8]>, is_sound: bool) -> Result<(), Error> {
    reader.seek_row(row.unwrap_or(b"m"))?;
    reader.advance()?;
    assert!(!is_sound || reader.cell().map(|cell| cell.row) == row);
    Ok(())
}

/// Sets the checksum type of each block to "none", so that mutations reach the parsers.
fn without_checksums(bytes: &[u8]) -> Vec<u8> {
    let (mut file, mut offset) = (bytes.to_vec(), 0);
    while let Some(header) = file.get_mut(offset..offset + 33).filter(|header| !header.starts_with(b"TRABLK")) {
        header[24] = 0;
        offset += 33 + u32::from_be_bytes([header[8], header[9], header[10], header[11]]) as usize;
    }
    file
}
