//! What a table and an index have in common: the parts of the key, the salt and the cells.

use hbulk_base::Result;
use hbulk_phoenix_rows::{Cell, Content, DataType, KeyPart};

use crate::catalog::{ColumnRow, Entry};

const DESCENDING: i64 = 1;
const SINGLE_CELL: i64 = 2;
/// Encoded qualifiers are numbers from this one on.
const FIRST_QUALIFIER: u32 = 11;
const MAX_PACKED: u32 = 1 << 20;

pub(crate) fn type_of(column: &ColumnRow, entry: &Entry) -> Result<DataType> {
    let size = |name| column.row.number(name).and_then(|number| u32::try_from(number).ok());
    let code = column.row.number("DATA_TYPE").unwrap_or_default();
    let ty = DataType::of_code(code, size("COLUMN_SIZE"), size("DECIMAL_DIGITS"));
    ty.ok_or_else(|| entry.damaged(format!("the column {} has the type number {code}", column.name)))
}

/// `places` says for each of the entry's columns which of the layout's it holds.
pub(crate) fn key_of(entry: &Entry, places: &[usize]) -> Result<Vec<KeyPart>> {
    let mut columns: Vec<_> = entry.columns.iter().zip(places).filter(|(column, _)| column.family.is_none()).collect();
    columns.sort_by_key(|(column, _)| column.row.number("KEY_SEQ"));
    let mut key = Vec::new();
    for (column, &place) in columns {
        let is_descending = column.row.number("SORT_ORDER") == Some(DESCENDING);
        let ty = type_of(column, entry)?;
        if is_descending && ty.width().is_none() && !entry.head.is("ROW_KEY_ORDER_OPTIMIZABLE") {
            let old = entry.damaged("its key has a descending column in the form of Phoenix before 4.5");
            return Err(old.help("upgrade it with Phoenix's psql.py -u"));
        }
        key.push(KeyPart { column: place, is_descending, is_stored_descending: is_descending, ty });
    }
    if key.is_empty() { Err(entry.damaged("it has no key")) } else { Ok(key) }
}

pub(crate) fn salt_buckets(entry: &Entry) -> u32 {
    entry.head.number("SALT_BUCKETS").and_then(|buckets| buckets.try_into().ok()).unwrap_or(0)
}

pub(crate) fn has_single_cells(entry: &Entry) -> bool {
    entry.head.number("IMMUTABLE_STORAGE_SCHEME") == Some(SINGLE_CELL)
}

/// `mark` is the value of the cell that every row has.
pub(crate) fn cells_of(entry: &Entry, places: &[usize], mark: u8) -> Result<Vec<Cell>> {
    let stored =
        entry.columns.iter().zip(places).filter_map(|(column, &place)| Some((column.family.as_ref()?, column, place)));
    let first_family = stored.clone().next().map(|(family, ..)| family.clone());
    let is_encoded = entry.head.number("ENCODING_SCHEME").is_some_and(|scheme| scheme > 0);
    let mut cells = vec![Cell {
        family: first_family.or(entry.head.text("DEFAULT_COLUMN_FAMILY")).unwrap_or("0".into()),
        qualifier: if is_encoded { vec![0; 4] } else { b"_0".into() },
        content: Content::Constant(vec![mark]),
    }];
    for (family, column, place) in stored {
        let qualifier = column.row.bytes("COLUMN_QUALIFIER").unwrap_or(column.name.as_bytes());
        if !has_single_cells(entry) {
            cells.push(Cell { family: family.clone(), qualifier: qualifier.into(), content: Content::Column(place) });
            continue;
        }
        let slot = slot_of(qualifier).ok_or_else(|| entry.damaged(format!("the qualifier of {}", column.name)))?;
        let known = cells.iter().position(|cell| cell.family == *family && matches!(cell.content, Content::Packed(_)));
        let index = known.unwrap_or_else(|| {
            cells.push(Cell { family: family.clone(), qualifier: b"1".into(), content: Content::Packed(Vec::new()) });
            cells.len() - 1
        });
        if let Content::Packed(slots) = &mut cells[index].content {
            slots.resize(slots.len().max(slot + 1), None);
            slots[slot] = Some(place);
        }
    }
    cells.sort_by(|a, b| (&a.family, &a.qualifier).cmp(&(&b.family, &b.qualifier)));
    Ok(cells)
}

/// A column's place in its family's only cell. Qualifiers of one and two bytes have their top bit inverted.
fn slot_of(qualifier: &[u8]) -> Option<usize> {
    let number = match *qualifier {
        [a] => u32::from(a ^ 0x80),
        [a, b] => u32::from_be_bytes([0, 0, a ^ 0x80, b]),
        [a, b, c] => u32::from_be_bytes([0, a, b, c]),
        _ => u32::from_be_bytes(qualifier.try_into().ok()?),
    };
    number.checked_sub(FIRST_QUALIFIER).filter(|&slot| slot < MAX_PACKED).map(|slot| slot as usize)
}
