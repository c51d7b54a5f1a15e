//! Reads a Phoenix row from any bytes. The first four pick the types of two key columns and of two others, the fifth
//! says how long the key is, and the rest is the key and then a cell.
#![no_main]

use hbulk_phoenix_rows::{
    Cell, Column, Content, DataType, KeyPart, Layout, RowReader, WhenNull, array, decode, encode,
};

const CODES: [i64; 14] = [12, 1, -3, -2, 16, -6, 4, -5, 6, 8, 3, 91, 93, 20];

fn type_of(choice: u8) -> DataType {
    let code = CODES[usize::from(choice & 15) % CODES.len()] + if choice & 16 == 0 { 0 } else { 3000 };
    DataType::of_code(code, Some(3).filter(|_| matches!(code % 3000, 1 | -2 | 2998)), None).unwrap()
}

/// A value that is read is written again as one that reads the same.
fn read(ty: &DataType, bytes: &[u8]) {
    let Some(datum) = decode(ty, bytes).filter(|_| !bytes.is_empty()) else { return };
    let mut again = Vec::new();
    if encode(ty, datum, &mut again).is_ok() && !again.is_empty() && !ty.scalar.is_binary() {
        assert_eq!(format!("{:?}", decode(ty, &again)), format!("{:?}", Some(datum)));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[choices @ .., key_len], rest)) = input.split_first_chunk::<5>() else { return };
    let Some((key, cell)) = rest.split_at_checked(key_len.into()) else { return };
    let types = choices.map(type_of);
    let part = |column: usize| {
        let is_descending = choices[column] & 32 != 0;
        KeyPart { column, is_descending, is_stored_descending: is_descending, ty: types[column] }
    };
    let content = if choices[2] & 32 == 0 { Content::Column(2) } else { Content::Packed(vec![Some(2), None, Some(3)]) };
    let layout = Layout {
        columns: types.map(|ty| Column { name: String::new(), ty, when_null: WhenNull::Deleted, default: None }).into(),
        key: vec![part(0), part(1)],
        salt_buckets: u32::from(choices[3] >> 7),
        cells: vec![Cell { family: "0".into(), qualifier: vec![1], content }],
        ..Layout::default()
    };
    let mut row = RowReader::new(&layout);
    if row.start(key).and_then(|()| row.add(b"0", &[1], cell)).is_none() {
        return;
    }
    for (column, ty) in types.iter().enumerate() {
        match ty.is_array {
            true => array::items(ty, row.value(column)).into_iter().flatten().for_each(|item| read(&ty.item(), item)),
            false => read(ty, row.value(column)),
        }
    }
});
