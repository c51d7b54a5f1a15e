//! What a tenant's job may reach. Paths and names are judged as they will be used, so after variables are filled in.

use std::path::Path;

use hbulk::{Inert, Job};

use crate::Tenant;
use crate::error::{Kind, Result};
use crate::files::MODULE;

const MAX_REGIONS: usize = 512;
const MAX_FAMILIES: usize = 16;
const SCHEMES: [&str; 3] = ["hdfs://", "s3://", "s3a://"];

/// Everything but its paths.
pub fn check_job(tenant: &Tenant, job: &Job) -> Result<()> {
    let table = job.table();
    let namespace = &tenant.namespace;
    if table.split_once(':').is_none_or(|(own, _)| own != namespace) {
        let message = format!("the table {table} is outside your namespace: name it {namespace}:TABLE");
        return Err(Kind::Forbidden.because(message));
    }
    if job.module().is_some_and(|module| module != Path::new(MODULE)) {
        return Err(Kind::Forbidden.because(format!("a job can use only its own mapper: write module = \"{MODULE}\"")));
    }
    let (regions, families) = job.regions_and_families();
    if regions > MAX_REGIONS || families > MAX_FAMILIES {
        let message = format!(
            "a job may ask for {MAX_REGIONS} regions and {MAX_FAMILIES} families, not {regions} and {families}"
        );
        return Err(Kind::Forbidden.because(message));
    }
    Ok(())
}

/// A glob below a prefix matches only what is listed there, and hbulk follows no link on HDFS.
pub fn check_path(tenant: &Tenant, path: &str) -> Result<()> {
    let is_below = |prefix: &String| {
        let rest = path.strip_prefix(prefix).map(|rest| rest.strip_suffix('/').unwrap_or(rest));
        rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('/').is_some_and(only_descends))
    };
    if tenant.inputs.iter().any(is_below) {
        return Ok(());
    }
    let permitted = match &tenant.inputs[..] {
        [] => "upload the file".into(),
        inputs => format!("upload the file, or name a path below {}, with no . or .. in it", inputs.join(" or ")),
    };
    Err(Kind::Forbidden.because(format!("you may not read {}: {permitted}", Inert(path))))
}

/// A job from someone's own disk names files beside it. They tell the format of an upload, and are never read.
pub fn check_saved_path(tenant: &Tenant, path: &str) -> Result<()> {
    if only_descends(path.trim_end_matches('/')) && !path.contains(':') { Ok(()) } else { check_path(tenant, path) }
}

fn only_descends(path: &str) -> bool {
    path.split('/').all(|name| !matches!(name, "" | "." | "..")) && !path.contains(char::is_control)
}

/// Gives a prefix as [`check_path`] wants it.
pub fn prefix(text: &str) -> Result<String> {
    let prefix = text.trim_end_matches('/');
    let rest = SCHEMES.iter().find_map(|scheme| prefix.strip_prefix(scheme));
    let rest = rest.map(|rest| rest.strip_prefix('/').filter(|_| prefix.starts_with("hdfs")).unwrap_or(rest));
    if rest.is_some_and(only_descends) && !prefix.contains(['*', '?', '[', '{']) {
        return Ok(prefix.into());
    }
    Err(Kind::BadRequest
        .because(format!("{text} is no input prefix: name a directory on hdfs:// or s3://, with no glob")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_must_stay_below_a_prefix() {
        let inputs = ["hdfs:///data/a/", "s3://bucket"].map(|text| prefix(text).unwrap()).into();
        let tenant = Tenant { inputs, ..Tenant::named("a") };
        for inside in ["hdfs:///data/a", "hdfs:///data/a/", "hdfs:///data/a/**/x..y/*.csv", "s3://bucket/key"] {
            assert!(check_path(&tenant, inside).is_ok(), "{inside}");
        }
        let outside = "hdfs:///data/ab hdfs:///data/a/../b hdfs:///data/a/x/../../b hdfs:///data/a/.. hdfs:///data/a//x \
            hdfs:///data/a* hdfs:///data/{a,b}/x hdfs:///data/a{,b}/x hdfs:///data/[a]/x hdfs:///data hdfs://host/data/a /data/a file:///data/a - s3://bucket.example/x \
            s3://bucket@host/x s3://bucket:1/x";
        for path in outside.split(' ') {
            assert!(check_path(&tenant, path).is_err(), "{path}");
        }
    }

    #[test]
    fn a_prefix_is_one_remote_directory() {
        for text in [
            "/data",
            "file:///data",
            "hdfs:///",
            "hdfs://",
            "s3:///x",
            "hdfs:///a/../b",
            "hdfs:///a*",
            "hdfs:///{a,b}",
            "viewfs://x/y",
        ] {
            assert!(prefix(text).is_err(), "{text}");
        }
    }
}
