//! Writes bad records so that they can be mended and imported with the same job.
//!
//! A file of rejects holds their exact bytes, after their source's header. Records whose header differs go to a further
//! file, and rows of Parquet or ORC to a Parquet file for each source. If the input has partition folders, the rejects
//! are a directory with the same folders. `<rejects>.reasons` has a line for each record.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hbulk_base::{Error, ErrorKind, Inert, Result, Setting};

use crate::columnar::RowWriter;
use crate::compression::Codec;
use crate::format::Format;
use crate::records::{BadRecord, Preamble};
use crate::source::Source;
use crate::split::Split;

const REASONS_HEADER: &str = "source\treason\tkept in";

pub struct Rejects<'a> {
    path: &'a Path,
    source: &'a Source,
    inputs: &'a [Split],
    is_dir: bool,
    /// The directory that the files will be copied to.
    destination: Option<String>,
    reasons: BufWriter<File>,
    earlier: Earlier,
    /// By partition folders and preamble, and for columnar input by source too.
    parts: HashMap<(&'a str, Preamble, Option<usize>), PathBuf>,
    /// Records come in input order, so only the last source's part is open.
    open: Option<Open<'a>>,
}

struct Open<'a> {
    source: usize,
    path: PathBuf,
    out: Out<'a>,
}

enum Out<'a> {
    Text { file: BufWriter<File>, line_end: &'static [u8] },
    Rows(Box<RowWriter<'a, File>>),
}

impl<'a> Rejects<'a> {
    pub fn create(path: &'a Path, source: &'a Source, inputs: &'a [Split]) -> Result<Rejects<'a>> {
        let is_partitioned = inputs.iter().any(|input| !input.partitions.is_empty());
        Rejects::open(path, source, inputs, is_partitioned)
    }

    fn open(path: &'a Path, source: &'a Source, inputs: &'a [Split], is_dir: bool) -> Result<Rejects<'a>> {
        if Codec::of(&path.to_string_lossy()).0.is_some() {
            return Err(refusal(path, "rejects are not compressed, and the name says that they are"));
        }
        let reasons = path.with_added_extension("reasons");
        check_is_no_input(path, inputs)?;
        check_is_no_input(&reasons, inputs)?;
        let earlier = Earlier::read(&reasons)?;
        if !earlier.has_reasons {
            earlier.check_may_replace(path)?;
        }
        if is_dir && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(refusal(path, "partitioned input needs a new or empty directory"));
        }
        attempt(path, if is_dir { fs::create_dir_all(path) } else { File::create(path).map(drop) })?;
        let mut reasons = BufWriter::new(attempt(&reasons, File::create(&reasons))?);
        // The next run knows the files by this line, also if this one is killed.
        attempt(path, writeln!(reasons, "{REASONS_HEADER}").and_then(|()| reasons.flush()))?;
        Ok(Rejects {
            path,
            source,
            inputs,
            is_dir,
            destination: None,
            reasons,
            earlier,
            parts: HashMap::new(),
            open: None,
        })
    }

    /// One file, whatever the partition folders, that will be copied into the directory `dir`.
    pub fn for_directory(path: &'a Path, source: &'a Source, inputs: &'a [Split], dir: String) -> Result<Rejects<'a>> {
        Ok(Rejects { destination: Some(dir), ..Rejects::open(path, source, inputs, false)? })
    }

    /// Within a directory of rejects.
    pub fn name_of_part(number: usize, input: &Split) -> String {
        let format = input.format().map_or(Format::Parquet, Format::of_rejects);
        format!("part-{number}.{}", format.extension())
    }

    pub fn add(&mut self, source: usize, preamble: &Preamble, bad: &BadRecord) -> Result<()> {
        let open = match self.open.take() {
            Some(open) if open.source == source => open,
            other => {
                if let Some(other) = other {
                    other.close()?;
                }
                self.open_part(source, preamble)?
            }
        };
        let Open { path, out, .. } = self.open.insert(open);
        match out {
            Out::Rows(rows) => rows.add(bad)?,
            Out::Text { file, line_end } => {
                // A record that ends with CR gets LF too, which changes nothing.
                let end = if bad.exact.ends_with(line_end) { &[][..] } else { *line_end };
                attempt(path, file.write_all(&bad.exact).and_then(|()| file.write_all(end)))?;
            }
        }
        let input = self.inputs[source].to_string();
        let part = self.destination.as_ref().and(path.file_name()).unwrap_or(path.as_os_str()).to_string_lossy();
        attempt(
            self.path,
            writeln!(self.reasons, "{}:{}\t{}\t{}", Inert(&input), bad.line, Inert(&bad.reason), Inert(&part)),
        )
    }

    fn open_part(&mut self, source: usize, preamble: &Preamble) -> Result<Open<'a>> {
        let input = &self.inputs[source];
        let key = (&*input.partition_path, preamble.clone(), (*preamble == Preamble::Columnar).then_some(source));
        let is_new = !self.parts.contains_key(&key);
        let fresh = self.path_of_part(self.parts.len() + 1, input);
        if is_new && fresh != self.path && fresh.exists() {
            check_is_no_input(&fresh, self.inputs)?;
            self.earlier.check_may_replace(&fresh)?;
        }
        let path = self.parts.entry(key).or_insert(fresh).clone();
        let open = || {
            if self.is_dir
                && let Some(parent) = path.parent()
            {
                fs::create_dir_all(parent)?;
            }
            let mut file = OpenOptions::new().create(true).write(true).truncate(is_new).append(!is_new).open(&path)?;
            let Preamble::Text { start, line_end } = preamble else {
                return Ok(Out::Rows(Box::new(RowWriter::new(input, self.source.file_of(input), file))));
            };
            file.write_all(if is_new { start } else { b"" })?;
            Ok(Out::Text { file: BufWriter::new(file), line_end })
        };
        Ok(Open { source, out: attempt(&path, open())?, path })
    }

    fn path_of_part(&self, number: usize, input: &Split) -> PathBuf {
        if self.is_dir {
            return self.path.join(format!("{}{}", input.partition_path, Rejects::name_of_part(number, input)));
        }
        let mut name = self.path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        let numbered = self.path.with_file_name(name).with_added_extension(self.path.extension().unwrap_or_default());
        if number == 1 { self.path.into() } else { numbered }
    }

    /// Says where the records are.
    pub fn finish(mut self) -> Result<String> {
        if let Some(open) = self.open.take() {
            open.close()?;
        }
        attempt(self.path, self.reasons.flush())?;
        if let Some(dir) = self.destination {
            return Ok(format!("bad records and their reasons are in {dir}"));
        }
        let more = match self.parts.len() {
            count @ 2.. if !self.is_dir => format!(" and {} numbered after it", count - 1),
            _ => String::new(),
        };
        Ok(format!("bad records are in {0}{more}, and the reasons in {0}.reasons", self.path.display()))
    }
}

/// What an earlier run left under the same name. Nothing else is overwritten.
#[derive(Default)]
struct Earlier {
    has_reasons: bool,
    /// The names of its files of rejects.
    parts: HashSet<String>,
}

impl Earlier {
    fn read(reasons: &Path) -> Result<Earlier> {
        if !has_content(reasons) {
            return Ok(Earlier::default());
        }
        let mut lines = BufReader::new(attempt(reasons, File::open(reasons))?).lines().map_while(io::Result::ok);
        if lines.next().as_deref() != Some(REASONS_HEADER) {
            return Err(refusal(reasons, NOT_OURS));
        }
        let parts = lines.filter_map(|line| Some(line.rsplit(['\t', '/']).next()?.to_owned()));
        Ok(Earlier { has_reasons: true, parts: parts.collect() })
    }

    fn check_may_replace(&self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if has_content(path) && !self.parts.contains(&*name) { Err(refusal(path, NOT_OURS)) } else { Ok(()) }
    }
}

const NOT_OURS: &str = "this file is not from an earlier run's rejects, and would be overwritten";

fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|status| status.is_file() && status.len() > 0)
}

/// Under whatever name.
fn check_is_no_input(path: &Path, inputs: &[Split]) -> Result<()> {
    let (Ok(own), Ok(real)) = (fs::metadata(path), path.canonicalize()) else { return Ok(()) };
    let is_hit = |input: &Path| match own.is_dir() {
        true => input.canonicalize().is_ok_and(|input| input.starts_with(&real)),
        false => fs::metadata(input).is_ok_and(|input| (input.dev(), input.ino()) == (own.dev(), own.ino())),
    };
    let mut paths = inputs.iter().filter_map(Split::file).filter_map(|file| match file.address.is_stdin() {
        true => own.is_file().then_some(Path::new("/dev/stdin")),
        false => file.address.local_path().map(Path::new),
    });
    if paths.any(is_hit) { Err(refusal(path, "this is input, and would be overwritten")) } else { Ok(()) }
}

fn refusal(path: &Path, why: &str) -> Error {
    Error::job(format!("cannot keep the rejects in {}: {why}", path.display()))
        .advise("give {} another name", Setting::Rejects)
}

impl Open<'_> {
    fn close(self) -> Result<()> {
        match self.out {
            Out::Text { mut file, .. } => attempt(&self.path, file.flush()),
            Out::Rows(rows) => rows.finish(),
        }
    }
}

fn attempt<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.map_err(|error| {
        Error::new(ErrorKind::Storage, format!("cannot write the rejects to {}: {error}", path.display()))
    })
}
