//! One configuration file, with those that it includes.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bumpalo::Bump;
use hbulk_base::{Error, Result};
use roxmltree::{Document, Node, ParsingOptions};

/// Only files that include each other come to so many.
const MAX_FILES: usize = 100;

pub(super) struct Declaration {
    pub(super) name: String,
    /// An empty element gives none, and so leaves an earlier value.
    pub(super) value: Option<String>,
    pub(super) is_final: bool,
    pub(super) file: PathBuf,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) declarations: Vec<Declaration>,
    pub(super) files: Vec<PathBuf>,
}

/// One that cannot be looked at counts, so that reading it tells why.
pub(super) fn find(name: &str, dirs: &[&Path]) -> Option<PathBuf> {
    let is_missing = |path: &PathBuf| path.metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    dirs.iter().map(|dir| dir.join(name)).find(|path| !is_missing(path))
}

/// An included file is looked for in `dirs`, wherever the one that names it lies.
pub(super) fn read(path: &Path, dirs: &[&Path]) -> Result<Found> {
    let mut found = Found::default();
    found.add_file(path, dirs)?;
    Ok(found)
}

impl Found {
    fn add_file(&mut self, path: &Path, dirs: &[&Path]) -> Result<()> {
        if self.files.len() == MAX_FILES {
            return Err(unfit(path, "the configuration files include each other"));
        }
        self.files.push(path.into());
        let text = text_of(path).map_err(|error| unfit(path, error))?;
        let entities = Bump::new();
        let read_entity = |_: Option<&str>, uri: &str| match text_of(&path.with_file_name(local_path(uri)?)) {
            Ok(text) => Ok(Some(&*entities.alloc_str(&text))),
            Err(error) => Err(format!("{uri}: {error}")),
        };
        let options = ParsingOptions { allow_dtd: true, entity_resolver: Some(&read_entity), ..Default::default() };
        let document = Document::parse_with_options(&text, options).map_err(|error| unfit(path, error))?;
        self.add_children(document.root(), path, dirs)
    }

    fn add_children(&mut self, parent: Node, path: &Path, dirs: &[&Path]) -> Result<()> {
        for node in parent.children() {
            match node.tag_name().name() {
                "property" => self.declarations.extend(declaration(node, path)),
                "include" => self.include(node, path, dirs)?,
                _ => self.add_children(node, path, dirs)?,
            }
        }
        Ok(())
    }

    fn include(&mut self, node: Node, path: &Path, dirs: &[&Path]) -> Result<()> {
        let Some(uri) = node.attribute("href") else { return Ok(()) };
        let name = local_path(uri).map_err(|why| unfit(path, why))?;
        match (find(name, dirs), child(node, "fallback")) {
            (Some(included), _) => self.add_file(&included, dirs),
            (None, Some(fallback)) => self.add_children(fallback, path, dirs),
            (None, None) => Err(unfit(path, format!("it includes {uri}, which does not exist"))),
        }
    }
}

fn declaration(property: Node, file: &Path) -> Option<Declaration> {
    let part = |tag| {
        let pieces = child(property, tag).into_iter().flat_map(|element| element.children());
        let text: String = pieces.filter(Node::is_text).filter_map(|piece| piece.text()).collect();
        if text.is_empty() { property.attribute(tag).map(String::from) } else { Some(text) }
    };
    Some(Declaration {
        name: part("name")?.trim().into(),
        value: part("value"),
        is_final: part("final").is_some_and(|text| text == "true"),
        file: file.into(),
    })
}

/// Of several, the last counts.
fn child<'a, 'text>(parent: Node<'a, 'text>, tag: &str) -> Option<Node<'a, 'text>> {
    parent.children().rfind(|node| node.tag_name().name() == tag)
}

fn local_path(uri: &str) -> Result<&str, String> {
    match uri.strip_prefix("file:") {
        Some(path) => Ok(path.strip_prefix("//").unwrap_or(path)),
        None if uri.contains("://") => Err(format!("it includes {uri}, and hbulk reads only local files here")),
        None => Ok(uri),
    }
}

fn text_of(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

fn unfit(path: &Path, why: impl Display) -> Error {
    Error::job(format!("{}: {why}", path.display()))
}
