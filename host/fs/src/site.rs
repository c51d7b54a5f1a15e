//! Hadoop's configuration files, and what else a remote file system needs.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use hbulk_base::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Holds `core-site.xml` and `hdfs-site.xml`.
    pub conf_dir: Option<PathBuf>,
    /// Without Kerberos.
    pub user: Option<String>,
    pub aws: AwsVariables,
}

impl Settings {
    pub fn site(&self) -> Result<Site> {
        let mut site = Site::default();
        if let Some(dir) = &self.conf_dir {
            site.read(&dir.join("core-site.xml"))?;
            site.read(&dir.join("hdfs-site.xml"))?;
        }
        Ok(site)
    }
}

/// The `AWS_` variables, by name. They override Hadoop's `fs.s3a` settings.
#[derive(Clone, Default)]
pub struct AwsVariables(pub BTreeMap<String, String>);

/// Some values are secret.
impl fmt::Debug for AwsVariables {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// The properties of Hadoop configuration files.
#[derive(Debug, Default)]
pub struct Site(HashMap<String, String>);

impl Site {
    pub fn forget(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Returns whether the file exists.
    pub fn read(&mut self, path: &Path) -> Result<bool> {
        let failed = |error: &dyn fmt::Display| Error::job(format!("{}: {error}", path.display()));
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            other => other.map_err(|error| failed(&error))?,
        };
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&text, options).map_err(|error| failed(&error))?;
        for property in document.descendants().filter(|node| node.has_tag_name("property")) {
            let part =
                |tag| property.children().find(|node| node.has_tag_name(tag))?.text().or(property.attribute(tag));
            if let (Some(name), Some(value)) = (part("name"), part("value")) {
                self.0.insert(name.trim().into(), value.trim().into());
            }
        }
        Ok(true)
    }

    /// `default` also stands for what is neither true nor false.
    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.get(name).and_then(|value| value.to_lowercase().parse().ok()).unwrap_or(default)
    }

    /// The items between commas.
    pub fn list(&self, name: &str) -> Vec<String> {
        let value = self.get(name).unwrap_or_default();
        value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
    }

    /// The value, with `${other.property}` filled in as deep as Hadoop does it.
    pub fn get(&self, name: &str) -> Option<String> {
        const MAX_SUBSTITUTIONS: usize = 20;
        let mut value = self.0.get(name)?.clone();
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some((before, rest)) = value.split_once("${") else { break };
            let Some((other, after)) = rest.split_once('}') else { break };
            let Some(filling) = self.0.get(other) else { break };
            value = format!("{before}{filling}{after}");
        }
        Some(value)
    }
}
