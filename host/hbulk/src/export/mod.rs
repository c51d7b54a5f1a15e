//! Writes a table's cells as files that Hive reads: one part for each region, or each piece of a large one.
//!
//! `passing` applies what `computed` works out. `shape` or `phoenix` turns cells into lines of typed values, and `text` or `parquet`
//! turns those into bytes.

mod cell_text;
mod computed;
mod formulas;
mod parquet;
mod part;
mod passing;
mod phoenix;
mod shape;
mod spec;
mod statement;
mod text;
mod transfer;
mod value;

use computed::Computed;
pub use formulas::Formulas;
use hbulk_base::{Result, Watch, caught};
use hbulk_fs::{Location, start_output};
use phoenix::{Opened, PhoenixLines};
pub use spec::{Compression, Export, ExportFormat, Shape};
use transfer::{Exported, Transfer};
use value::Value;
pub use value::ValueType;

use crate::connections::Connections;
use crate::options::Options;
use crate::report::Report;
use crate::scan::{CellSource, Selection, TableScan};

/// A column of the output.
#[derive(Clone)]
struct Field {
    name: String,
    /// Of a list, these two are about its items.
    kind: ValueType,
    has_micros: bool,
    is_list: bool,
}

impl Field {
    fn new(name: &str, kind: ValueType) -> Field {
        Field { name: name.into(), kind, has_micros: false, is_list: false }
    }
}

impl Export {
    pub(crate) fn run(
        &self,
        connections: &Connections,
        options: &Options,
        watch: &Watch,
        report: &mut Report,
    ) -> Result<()> {
        self.check()?;
        let watch = &watch.at_rate(options.rate.or(self.rate));
        let open = |selection: &Selection| CellSource::open(connections, &self.table, selection, &options.allow);
        let (source, phoenix, computed) = match phoenix::open(self, connections, &open, watch)? {
            Opened::Phoenix(source, table) => (source, Some(table), None),
            Opened::Other(source) => {
                self.check_types()?;
                let computed = Computed::of(self)?;
                let selection = computed.as_ref().map_or(self.selection.clone(), |it| it.to_read(&self.selection));
                let source = source.filter(|source| source.selection == selection);
                (source.map_or_else(|| open(&selection), Ok)?, None, computed)
            }
        };
        let lines = phoenix.as_ref().map(|table| PhoenixLines::new(self, table)).transpose()?;
        let scan = TableScan::new(source, options.threads.get(), watch);
        let exported = self.publish(&scan, &connections.storage.locate(&self.out)?, watch, |transfer| match &lines {
            Some(lines) => transfer.write_phoenix(lines),
            None => transfer.write_cells(computed.as_ref()),
        });
        report.add_scan(&scan);
        let Exported { files, bytes, passed, statement } = exported?;
        (report.rows, report.cells) = passed.unwrap_or((report.rows, report.cells));
        report.files = files;
        report.bytes = bytes;
        report.statement = statement;
        Ok(())
    }

    fn publish(
        &self,
        scan: &TableScan,
        out: &Location,
        watch: &Watch,
        write: impl FnOnce(&Transfer) -> Result<Exported>,
    ) -> Result<Exported> {
        let output = start_output(out, self.overwrite)?;
        let published = caught(|| {
            let exported = write(&Transfer { export: self, scan, output: &*output, out, watch })?;
            watch.check_cancelled()?;
            if let Some(left) = output.publish()? {
                watch.note(format!("the export is complete, but {}", left.message()));
            }
            Ok(exported)
        });
        published.map_err(|error| error.after_cleanup(output.discard()))
    }
}
