//! Adds the fields that come from a record's place, not from its content: partition folders, `_file` and `_line`.

use std::sync::Arc;

use hbulk_base::Result;
use hbulk_expr::{Field, Type};
use hbulk_wire::batch::Span;

use crate::demand::Schema;
use crate::input::Input;
use crate::partitions::Partition;
use crate::records::Records;
use crate::split::Split;

const FILE: &str = "_file";
const LINE: &str = "_line";

/// Which values a batch carries, and where each comes from.
pub(crate) struct Projection {
    pub(crate) schema: Arc<Schema>,
    /// The reader supplies these of its own fields, in this order.
    pub(crate) own_reads: Vec<u32>,
    /// For each value of a record in the batch.
    sources: Vec<Source>,
}

#[derive(Clone)]
enum Source {
    Own,
    Constant(Option<String>),
    Line,
}

/// Whether a record of `split` has this field whatever it holds.
pub(crate) fn is_added(name: &str, split: &Split) -> bool {
    let partitions = split.partitions.found.iter().map(|(name, _)| name.as_str());
    partitions.chain([FILE, LINE]).any(|added| added.to_lowercase() == name.to_lowercase())
}

/// The value that a folder in the job's own path gives this field, if a record has none of that name.
pub(crate) fn spelt_in_path<'a>(name: &str, split: &'a Split) -> Option<&'a Option<String>> {
    let found = split.partitions.spelt.iter().find(|(folder, _)| folder.to_lowercase() == name.to_lowercase());
    found.map(|(_, value)| value)
}

impl Projection {
    /// A field of the file's own wins over an added one of that name.
    pub(crate) fn new(input: &Input, split: &Split, mut fields: Vec<Field>) -> Result<Projection> {
        let partition =
            |(name, value): &Partition, starred| (name.clone(), Type::Text, starred, Source::Constant(value.clone()));
        let found = split.partitions.found.iter().map(|folder| partition(folder, true));
        let spelt = split.partitions.spelt.iter().map(|folder| partition(folder, false));
        let place = [
            (FILE.into(), Type::Text, false, Source::Constant(Some(split.to_string()))),
            (LINE.into(), Type::Int64, false, Source::Line),
        ];
        let mut all = vec![Source::Own; fields.len()];
        for (name, ty, starred, source) in found.chain(place).chain(spelt) {
            if !fields.iter().any(|field| field.name.eq_ignore_ascii_case(&name)) {
                fields.push(Field { name, ty, starred });
                all.push(source);
            }
        }
        let schema = Arc::new(Schema { fields });
        let reads = input.demand.reads(&schema, split)?;
        let own_reads = reads.iter().copied().filter(|&read| matches!(all[read as usize], Source::Own)).collect();
        Ok(Projection { schema, own_reads, sources: reads.iter().map(|&read| all[read as usize].clone()).collect() })
    }

    /// How many values each record of a batch has.
    pub(crate) fn width(&self) -> usize {
        self.sources.len()
    }

    /// Gives `records` their data, and puts the added values among their own.
    pub(crate) fn complete(&self, mut records: Records, mut data: Vec<u8>) -> Records {
        records.own_bytes = data.len();
        if self.own_reads.len() < self.sources.len() {
            let mut append = |bytes: &[u8]| {
                data.extend_from_slice(bytes);
                Span::between(data.len() - bytes.len(), data.len())
            };
            let constant = |source: &Source| match source {
                Source::Constant(Some(value)) => append(value.as_bytes()),
                _ => Span::NULL,
            };
            let constants: Vec<Span> = self.sources.iter().map(constant).collect();
            let own = std::mem::take(&mut records.batch.spans);
            let mut own = own.chunks(Span::ENCODED_LEN);
            for (line, _) in &records.sources {
                for (source, constant) in self.sources.iter().zip(&constants) {
                    match source {
                        Source::Own => records.batch.spans.extend_from_slice(own.next().unwrap_or_default()),
                        Source::Constant(_) => records.batch.spans.extend(constant.to_bytes()),
                        Source::Line => records.batch.spans.extend(append(&line.to_le_bytes()).to_bytes()),
                    }
                }
            }
        }
        records.batch.data = data;
        records
    }
}
