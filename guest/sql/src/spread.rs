//! Cells whose qualifiers are a record's own keys: `*` for sparse JSON and for the rows of a table, and `field.*`.

use hbulk_plan::{Id, SpreadOf, members};
use hbulk_sdk::{Family, Field, Record, Reject, Row, Setup};

use crate::error::Result;
use crate::eval::Evaluator;
use crate::json;

#[derive(Debug)]
pub(crate) struct Spread {
    family: Family,
    keys: Keys,
    planned: hbulk_plan::Spread,
}

#[derive(Debug)]
enum Keys {
    InField(Field),
    InJson(Id, String),
}

impl Spread {
    pub(crate) fn new(planned: hbulk_plan::Spread, setup: &mut Setup) -> std::result::Result<Spread, String> {
        let keys = match &planned.of {
            SpreadOf::Members(field) => Keys::InField(setup.field_at(*field)?),
            SpreadOf::Json { value, written } => Keys::InJson(*value, written.clone()),
        };
        Ok(Spread { family: setup.family(&planned.family)?, keys, planned })
    }

    #[inline(never)]
    pub(crate) fn write(
        &self,
        record: &Record,
        evaluator: &Evaluator,
        delete_nulls: bool,
        row: &mut Row,
    ) -> Result<()> {
        match &self.keys {
            Keys::InField(field) => {
                let mut rest = record.bytes(*field).unwrap_or_default();
                while let Some((key, value)) = members::next(&mut rest) {
                    self.write_one(key, value, delete_nulls, row)?;
                }
                Ok(())
            }
            Keys::InJson(object, written) => {
                let Some(object) = evaluator.value(*object)?.known() else { return Ok(()) };
                json::entries(object, evaluator.memory, &mut |key, value| self.write_one(key, value, delete_nulls, row))
                    .map_err(|reject| Reject(format!("{}:* = {written}.*: {}", self.planned.family, reject.0)))
            }
        }
    }

    #[inline]
    fn write_one(&self, key: &[u8], value: Option<&[u8]>, delete_nulls: bool, row: &mut Row) -> Result<()> {
        if self.leaves_out(key) {
            return Ok(());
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
        Ok(())
    }

    fn leaves_out(&self, key: &[u8]) -> bool {
        let except = &self.planned.except;
        if except.is_empty() {
            return self.planned.except_exactly.iter().any(|name| name.as_bytes() == key);
        }
        match key.is_ascii() {
            true => except.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(key)),
            false => except.contains(&String::from_utf8_lossy(key).to_lowercase()),
        }
    }
}
