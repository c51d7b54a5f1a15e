//! What a tenant's job may reach. Paths and names are judged as they will be used, so after variables are filled in.

use std::path::Path;

use hbulk::{Engine, ErrorKind, Inert, Job, SourceName};

use crate::Tenant;
use crate::error::{Kind, Result};
use crate::files::MODULE;

const MAX_REGIONS: usize = 512;
const MAX_FAMILIES: usize = 16;
const SCHEMES: [&str; 3] = ["hdfs://", "s3://", "s3a://"];

/// Everything but its paths.
pub fn check_job(tenant: &Tenant, job: &Job) -> Result<()> {
    job.outputs().iter().try_for_each(|output| check_table(tenant, &output.table.name))?;
    if job.modules().any(|module| module.path != Path::new(MODULE)) {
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

fn is_own(tenant: &Tenant, table: &str) -> bool {
    table.split_once(':').is_some_and(|(namespace, _)| namespace == tenant.namespace)
}

fn check_table(tenant: &Tenant, table: &str) -> Result<()> {
    if is_own(tenant, table) {
        return Ok(());
    }
    let message = format!("the table {} is outside your namespace: name it {}:TABLE", Inert(table), tenant.namespace);
    Err(Kind::Forbidden.because(message))
}

/// Whose a snapshot is, only its files tell: that is left to [`check_snapshots`].
pub fn check_path(tenant: &Tenant, path: &str) -> Result<()> {
    match SourceName::parse(path) {
        None => check_file(tenant, path),
        Some(SourceName::Table(table)) => check_table(tenant, table),
        Some(SourceName::Snapshot(_)) => Ok(()),
        // Its files lie anywhere below its root, which is two levels up.
        Some(SourceName::SnapshotAt(dir)) => {
            check_file(tenant, dir)?;
            check_file(tenant, dir.trim_end_matches('/').rsplitn(3, '/').last().unwrap_or_default())
        }
    }
}

/// Another's snapshot gets the same answer as one that does not exist.
pub fn check_snapshots(tenant: &Tenant, job: &Job, engine: &Engine) -> Result<()> {
    for path in job.paths() {
        if matches!(SourceName::parse(path), None | Some(SourceName::Table(_))) {
            continue;
        }
        match engine.table_of_snapshot(path) {
            Ok(table) if is_own(tenant, &table) => {}
            Err(error) if matches!(error.kind(), ErrorKind::Cluster | ErrorKind::Storage) => return Err(error.into()),
            _ => {
                let message =
                    format!("{} is no snapshot of a table in your namespace, {}", Inert(path), tenant.namespace);
                return Err(Kind::Forbidden.because(message));
            }
        }
    }
    Ok(())
}

/// A glob below a prefix matches only what is listed there, and hbulk follows no link on HDFS.
fn check_file(tenant: &Tenant, path: &str) -> Result<()> {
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
    fn a_table_must_be_ones_own_and_an_exported_snapshot_lie_whole_below_a_prefix() {
        let inputs = ["hdfs:///data/a", "hdfs:///hbase/.hbase-snapshot"].map(|text| prefix(text).unwrap()).into();
        let tenant = Tenant { inputs, ..Tenant::named("a") };
        for inside in
            ["table:a:t", "snapshot:hdfs:///data/a/.hbase-snapshot/s", "snapshot:hdfs:///data/a/b/.hbase-snapshot/s/"]
        {
            assert!(check_path(&tenant, inside).is_ok(), "{inside}");
        }
        let outside = "table:t table:b:t table:hbase:meta table:ab:t snapshot:/data/a/.hbase-snapshot/s snapshot:../s \
            snapshot:hdfs:///hbase/.hbase-snapshot/s snapshot:hdfs:///data/a/s snapshot:hdfs:///data/a/x/../../.hbase-snapshot/s";
        for path in outside.split(' ') {
            assert!(check_path(&tenant, path).is_err() && check_saved_path(&tenant, path).is_err(), "{path}");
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
