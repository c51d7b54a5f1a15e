//! `*` for JSON records that each have their own keys.

use hbulk_plan::members;
use hbulk_sdk::{Family, Field, Record, Row, Setup};

use crate::error::Result;

#[derive(Debug)]
pub(crate) struct Spread {
    family: Family,
    field: Field,
    planned: hbulk_plan::Spread,
}

impl Spread {
    pub(crate) fn new(planned: hbulk_plan::Spread, setup: &mut Setup) -> std::result::Result<Spread, String> {
        Ok(Spread { family: setup.family(&planned.family)?, field: setup.field_at(planned.field)?, planned })
    }

    pub(crate) fn write(&self, record: &Record, delete_nulls: bool, row: &mut Row) -> Result<()> {
        let mut rest = record.bytes(self.field).unwrap_or_default();
        while let Some((key, value)) = members::next(&mut rest) {
            if self.leaves_out(key) {
                continue;
            }
            if self.planned.taken.binary_search_by(|taken| taken[..].cmp(key)).is_ok() {
                let (family, name) = (&self.planned.family, String::from_utf8_lossy(key));
                return Err(format!("the column {family}:{name} is mapped twice; leave it out of * with EXCEPT").into());
            }
            match value {
                Some(value) => row.put((self.family, key), value),
                None if delete_nulls => row.delete((self.family, key)),
                None => {}
            }
        }
        Ok(())
    }

    fn leaves_out(&self, key: &[u8]) -> bool {
        let except = &self.planned.except;
        match key.is_ascii() {
            true => except.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(key)),
            false => except.contains(&String::from_utf8_lossy(key).to_lowercase()),
        }
    }
}
