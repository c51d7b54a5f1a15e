//! Writes bad records so that they can be mended and imported with the same job.
//!
//! A file of rejects holds their exact bytes, after their source's header. Records whose header differs go to a further
//! file, and rows of Parquet or ORC to a Parquet file for each source. If the input has partition folders, the rejects
//! are a directory with the same folders. `<rejects>.reasons` has a line for each record.
//!
//! Rejects for HDFS or S3 are written to local disk, and copied there at the end.

mod earlier;

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use earlier::{Earlier, REASONS_HEADER, check_is_no_input, refusal};
use hbulk_base::{Error, ErrorKind, Inert, Result};
use hbulk_fs::{Location, publish_file};

use crate::columnar::RowWriter;
use crate::compression::Codec;
use crate::format::Format;
use crate::records::{BadRecord, Preamble};
use crate::source::Source;
use crate::split::Split;

pub struct Rejects<'a> {
    target: Location,
    /// A directory of this run's own, if the target is remote.
    spool: &'a Path,
    source: &'a Source<'a>,
    inputs: &'a [Split],
    is_dir: bool,
    /// The directory that the files will be copied to.
    destination: Option<String>,
    reasons: Kept,
    reasons_out: BufWriter<File>,
    earlier: Earlier,
    /// By partition folders and preamble, and for columnar input by source too.
    parts: HashMap<(&'a str, Preamble, Option<usize>), Kept>,
    /// Records come in input order, so only the last source's part is open.
    open: Option<Open<'a>>,
}

/// A file, and where it is written.
#[derive(Clone)]
struct Kept {
    target: Location,
    path: PathBuf,
}

struct Open<'a> {
    source: usize,
    part: Kept,
    out: Out<'a>,
}

enum Out<'a> {
    Text { file: BufWriter<File>, line_end: &'static [u8] },
    Rows(Box<RowWriter<'a, File>>),
}

impl<'a> Rejects<'a> {
    /// Rejects for a remote `target` wait in the directory `spool`.
    pub fn create(
        target: Location,
        spool: &'a Path,
        source: &'a Source<'a>,
        inputs: &'a [Split],
    ) -> Result<Rejects<'a>> {
        let is_partitioned = inputs.iter().any(|input| !input.partition_path().is_empty());
        let was_partitioned = inputs.is_empty() && target.status()?.is_some_and(|entry| entry.is_dir);
        Rejects::open(target, spool, source, inputs, is_partitioned || was_partitioned)
    }

    fn open(
        target: Location,
        spool: &'a Path,
        source: &'a Source<'a>,
        inputs: &'a [Split],
        is_dir: bool,
    ) -> Result<Rejects<'a>> {
        if Codec::of(target.name()).0 != Codec::None {
            return Err(refusal(&target, "rejects are not compressed, and the name says that they are"));
        }
        let reasons = Kept::new(target.with_path(&format!("{}.reasons", target.path())), spool, "reasons");
        check_is_no_input(&target, inputs)?;
        check_is_no_input(&reasons.target, inputs)?;
        let earlier = Earlier::read(&reasons.target)?;
        if !earlier.has_reasons {
            earlier.check_may_replace(&target)?;
        }
        // Both are made now, so that a wrong name shows at once and nothing of an earlier run passes for this one's.
        if is_dir {
            earlier.clear(&target)?;
            target.local_path().map_or(Ok(()), |path| attempt(path, fs::create_dir_all(path)))?;
        } else {
            let first = Kept::new(target.clone(), spool, "1");
            attempt(&first.path, File::create(&first.path))?;
            first.publish()?;
        }
        let mut reasons_out = BufWriter::new(attempt(&reasons.path, File::create(&reasons.path))?);
        // The next run knows the files by this line, also if this one is killed.
        attempt(&reasons.path, writeln!(reasons_out, "{REASONS_HEADER}").and_then(|()| reasons_out.flush()))?;
        reasons.publish()?;
        Ok(Rejects {
            target,
            spool,
            source,
            inputs,
            is_dir,
            destination: None,
            reasons,
            reasons_out,
            earlier,
            parts: HashMap::new(),
            open: None,
        })
    }

    /// One local file, whatever the partition folders, that will be copied into the directory `dir`.
    pub fn for_directory(
        path: &'a Path,
        source: &'a Source<'a>,
        inputs: &'a [Split],
        dir: String,
    ) -> Result<Rejects<'a>> {
        Ok(Rejects { destination: Some(dir), ..Rejects::open(Location::on_disk(path)?, path, source, inputs, false)? })
    }

    /// Within a directory of rejects.
    pub fn name_of_part(number: usize, input: &Split) -> String {
        let of_others = if input.table().is_some() { Format::Lines } else { Format::Parquet };
        let format = input.format().map_or(of_others, Format::of_rejects);
        format!("part-{number}.{}", format.extension())
    }

    pub fn add(&mut self, source: usize, preamble: &Preamble, bad: &BadRecord) -> Result<()> {
        let is_first = self.open.as_ref().is_none_or(|open| open.source != source);
        let open = match self.open.take() {
            Some(open) if open.source == source => open,
            other => {
                if let Some(other) = other {
                    other.close()?;
                }
                self.open_part(source, preamble)?
            }
        };
        let Open { part, out, .. } = self.open.insert(open);
        match out {
            Out::Rows(rows) => rows.add(bad)?,
            Out::Text { file, line_end } => {
                // A record that ends with CR gets LF too, which changes nothing.
                let end = if bad.exact.ends_with(line_end) { &[][..] } else { *line_end };
                attempt(&part.path, file.write_all(&bad.exact).and_then(|()| file.write_all(end)))?;
            }
        }
        let input = self.inputs[source].to_string();
        let part = if self.destination.is_some() { part.target.name().into() } else { part.target.to_string() };
        let line = format!("{}:{}\t{}\t{}\n", Inert(&input), bad.line, Inert(&bad.reason), Inert(&part));
        attempt(&self.reasons.path, self.reasons_out.write_all(line.as_bytes()))?;
        if is_first {
            // This line lets the next run replace the part, also if this one is killed.
            attempt(&self.reasons.path, self.reasons_out.flush())?;
        }
        Ok(())
    }

    fn open_part(&mut self, source: usize, preamble: &Preamble) -> Result<Open<'a>> {
        let input = &self.inputs[source];
        let key = (input.partition_path(), preamble.clone(), (*preamble == Preamble::Columnar).then_some(source));
        let is_new = !self.parts.contains_key(&key);
        let number = self.parts.len() + 1;
        let fresh = Kept::new(self.target_of_part(number, input), self.spool, &number.to_string());
        if is_new && (self.is_dir || number > 1) {
            check_is_no_input(&fresh.target, self.inputs)?;
            self.earlier.check_may_replace(&fresh.target)?;
        }
        let part = self.parts.entry(key).or_insert(fresh).clone();
        let path = &part.path;
        let open = || {
            if self.is_dir
                && let Some(parent) = path.parent()
            {
                fs::create_dir_all(parent)?;
            }
            let mut file = OpenOptions::new().create(true).write(true).truncate(is_new).append(!is_new).open(path)?;
            let Preamble::Text { start, line_end } = preamble else {
                return Ok(Out::Rows(Box::new(RowWriter::new(input, self.source.file_of(input), file))));
            };
            file.write_all(if is_new { start } else { b"" })?;
            Ok(Out::Text { file: BufWriter::new(file), line_end })
        };
        Ok(Open { source, out: attempt(path, open())?, part })
    }

    fn target_of_part(&self, number: usize, input: &Split) -> Location {
        if self.is_dir {
            return self.target.join(&format!("{}{}", input.partition_path(), Rejects::name_of_part(number, input)));
        }
        if number == 1 {
            return self.target.clone();
        }
        let path = Path::new(self.target.path());
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        let numbered = path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default());
        self.target.with_path(&numbered.to_string_lossy())
    }

    /// Says where the records are.
    pub fn finish(mut self) -> Result<String> {
        if let Some(open) = self.open.take() {
            open.close()?;
        }
        attempt(&self.reasons.path, self.reasons_out.flush())?;
        if !self.parts.is_empty() {
            // The reasons come first, as they let the next run replace the others.
            self.reasons.publish()?;
            self.parts.values().try_for_each(Kept::publish)?;
        }
        if let Some(dir) = self.destination {
            return Ok(format!("bad records and their reasons are in {dir}"));
        }
        let more = match self.parts.len() {
            count @ 2.. if !self.is_dir => format!(" and {} numbered after it", count - 1),
            _ => String::new(),
        };
        Ok(format!("bad records are in {}{more}, and the reasons in {}", self.target, self.reasons.target))
    }
}

impl Kept {
    /// `name` is for the spool.
    fn new(target: Location, spool: &Path, name: &str) -> Kept {
        Kept { path: target.local_path().map_or_else(|| spool.join(name), PathBuf::from), target }
    }

    fn publish(&self) -> Result<()> {
        if self.target.local_path().is_some() {
            return Ok(());
        }
        publish_file(&self.target, attempt(&self.path, File::open(&self.path))?)
    }
}

impl Open<'_> {
    fn close(self) -> Result<()> {
        match self.out {
            Out::Text { mut file, .. } => attempt(&self.part.path, file.flush()),
            Out::Rows(rows) => rows.finish(),
        }
    }
}

fn attempt<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.map_err(|error| {
        Error::new(ErrorKind::Storage, format!("cannot write the rejects to {}: {error}", path.display()))
    })
}
