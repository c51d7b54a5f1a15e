//! Mends the footers of Dremio, which put a list of its own where the format later put the length of a Bloom filter.
//!
//! The Parquet crate reads a field that it knows without a look at its type. A footer is in Thrift's compact protocol:
//! a field starts with a byte of its id's distance from the last, and of its type.

/// The ids that lead from the file to a row group, a column chunk and its metadata, and then that of the field.
const PATH: [u64; 4] = [4, 1, 3, 15];
const MAX_DEPTH: usize = 16;
const LIST: u8 = 9;

/// Gives each such field an id that nobody knows, so that it is skipped. `None` if the footer is damaged.
pub fn hide_own_fields(footer: &mut [u8]) -> Option<()> {
    Walk { footer, at: 0, ids: Vec::new() }.fields()
}

struct Walk<'a> {
    footer: &'a mut [u8],
    at: usize,
    /// Of the fields that are open.
    ids: Vec<u64>,
}

impl Walk<'_> {
    fn fields(&mut self) -> Option<()> {
        let mut id = 0;
        while let header @ 1.. = self.byte()? {
            let distance = header >> 4;
            let kind = header & 0x0F;
            id = if distance == 0 { self.varint()? >> 1 } else { u64::saturating_add(id, distance.into()) };
            self.ids.push(id);
            if self.ids == PATH && kind == LIST && distance > 0 {
                self.footer[self.at - 1] |= 0xF0;
            }
            // A field's boolean is in its type.
            if kind > 2 {
                self.value(kind)?;
            }
            self.ids.pop();
        }
        Some(())
    }

    fn value(&mut self, kind: u8) -> Option<()> {
        match kind {
            _ if self.ids.len() > MAX_DEPTH => None,
            1..=3 => self.skip(1),
            4..=6 => self.varint().map(drop),
            7 => self.skip(8),
            8 => self.varint().and_then(|len| self.skip(len)),
            LIST => {
                let header = self.byte()?;
                let count = if header >> 4 == 15 { self.varint()? } else { u64::from(header >> 4) };
                // Parquet has no list of lists, which could nest without end.
                let item = Some(header & 0x0F).filter(|&item| item != LIST)?;
                (0..count).try_for_each(|_| self.value(item))
            }
            12 => self.fields(),
            _ => None,
        }
    }

    fn byte(&mut self) -> Option<u8> {
        self.skip(1).map(|()| self.footer[self.at - 1])
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn skip(&mut self, len: u64) -> Option<()> {
        self.at = self.at.checked_add(len.try_into().ok()?).filter(|&end| end <= self.footer.len())?;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_in_that_place_is_hidden() {
        let footer = |field: &[u8]| [&[0x49, 0x1C, 0x19, 0x1C, 0x3C, 0x96, 0x08], field, &[0, 0, 0, 0]].concat();
        let mut dremios = footer(&[0x69, 0x15, 0x02]);
        hide_own_fields(&mut dremios).unwrap();
        assert_eq!(dremios, footer(&[0xF9, 0x15, 0x02]));
        let mut usual = footer(&[0x65, 0x02]);
        hide_own_fields(&mut usual).unwrap();
        assert_eq!(usual, footer(&[0x65, 0x02]));
        assert_eq!(hide_own_fields(&mut usual[..8]), None);
    }
}
