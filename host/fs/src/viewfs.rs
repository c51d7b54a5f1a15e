//! ViewFS is only a table of mounts, so a path on it stands for one on another file system.

use hbulk_base::{Error, Result};

use crate::site::Site;

/// The URI that `path` is mounted from.
pub(crate) fn resolve(table: &str, path: &str, site: &Site) -> Result<String> {
    let unfit = |why: String| Error::job(format!("viewfs://{table}{path}: {why}"));
    let prefix = format!("fs.viewfs.mounttable.{table}.");
    let mut mounts = Vec::new();
    for name in site.names() {
        let Some(kind) = name.strip_prefix(&prefix) else { continue };
        let Some(target) = site.get(name) else { continue };
        match kind.strip_prefix("link.") {
            Some(mount) => mounts.push((mount.trim_end_matches('/'), target)),
            None if matches!(kind, "linkFallback" | "linkMergeSlash") => mounts.push(("", target)),
            None if kind.starts_with("link") => {
                return Err(unfit(format!("hbulk cannot follow the kind of link in {name}"))
                    .help("name the file system that holds the path"));
            }
            None => {}
        }
    }
    let fixed = before_any_glob(path);
    if let Some((mount, _)) = mounts.iter().find(|(mount, _)| below(fixed, mount).is_some_and(|rest| !rest.is_empty()))
    {
        return Err(unfit(format!("it spans mounts, such as {mount}")).help("name a path for each mount"));
    }
    let holders = mounts.iter().filter_map(|(mount, target)| Some((below(mount, path)?, target)));
    match holders.min_by_key(|(rest, _)| rest.len()) {
        Some((_, target)) if !is_final(target) => Err(unfit(format!("its mount, {target}, names no file system"))),
        Some((rest, target)) => Ok(format!("{}{rest}", target.trim_end_matches('/'))),
        None => Err(unfit(format!("no {prefix}link in the configuration holds it"))),
    }
}

/// Any other could lead back here, also as the default file system.
fn is_final(target: &str) -> bool {
    let target = target.to_ascii_lowercase();
    let has_host = target.split_once("://").is_some_and(|(_, rest)| !rest.is_empty() && !rest.starts_with('/'));
    target.starts_with("file:") || (has_host && !target.starts_with("viewfs:"))
}

/// The rest of `path`, if it is `dir` or lies in it.
fn below<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(dir).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn before_any_glob(path: &str) -> &str {
    let fixed = match path.find(['*', '?', '[', '{']) {
        Some(glob) => &path[..path[..glob].rfind('/').unwrap_or(0)],
        None => path,
    };
    fixed.trim_end_matches('/')
}
