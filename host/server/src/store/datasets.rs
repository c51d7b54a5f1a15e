//! Datasets, their versions, and the mappers that versions share.

use std::collections::BTreeMap;

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::imports::check_unused;
use super::{Store, all, check_count, check_quota, json};
use crate::Tenant;
use crate::error::{Result, no_such};

#[derive(Serialize, ToSchema)]
pub struct Dataset {
    pub name: String,
    /// The version that imports use.
    pub current: String,
    pub table: String,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct VersionSummary {
    /// The SHA-256 of the job, the variables and the mapper.
    pub hash: String,
    pub table: String,
    /// The SHA-256 of its mapper, if it has a custom one.
    pub mapper: Option<String>,
    pub created_ms: i64,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Version {
    #[serde(flatten)]
    pub summary: VersionSummary,
    pub job: String,
    /// The values of `${name}` for imports that give none.
    pub variables: BTreeMap<String, String>,
}

impl VersionSummary {
    fn from_row(row: &Row) -> rusqlite::Result<VersionSummary> {
        let hash = row.get("hash")?;
        let table = row.get("table_name")?;
        let mapper = row.get("mapper")?;
        Ok(VersionSummary { hash, table, mapper, created_ms: row.get("created")? })
    }
}

/// Without a hash, the current one.
pub(super) fn version(db: &Connection, tenant: &Tenant, dataset: &str, hash: Option<&str>) -> Result<Version> {
    let current =
        all(db, "SELECT current FROM datasets WHERE tenant = ? AND name = ?", [&tenant.name, dataset], |row| {
            row.get(0)
        });
    let current: String = current?.pop().ok_or_else(|| no_such("dataset"))?;
    let read = |row: &Row| {
        Ok(Version {
            summary: VersionSummary::from_row(row)?,
            job: row.get("job")?,
            variables: json(row, "variables")?,
        })
    };
    let sql = "SELECT * FROM versions WHERE tenant = ? AND dataset = ? AND hash = ?";
    all(db, sql, [&tenant.name, dataset, hash.unwrap_or(&current)], read)?.pop().ok_or_else(|| no_such("version"))
}

fn set_current(db: &Connection, tenant: &Tenant, dataset: &str, hash: &str) -> Result<()> {
    let sql = "INSERT INTO datasets VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET current = ?3";
    Ok(db.execute(sql, [&tenant.name, dataset, hash]).map(drop)?)
}

impl Store {
    pub(crate) fn datasets(&self, tenant: &Tenant) -> Result<Vec<Dataset>> {
        let sql = "SELECT name, current, table_name FROM datasets d JOIN versions v
            ON (v.tenant, v.dataset, v.hash) = (d.tenant, d.name, d.current) WHERE d.tenant = ? ORDER BY name";
        let read = |row: &Row| Ok(Dataset { name: row.get(0)?, current: row.get(1)?, table: row.get(2)? });
        self.read(|db| all(db, sql, [&tenant.name], read))
    }

    /// The newest first.
    pub(crate) fn versions(&self, tenant: &Tenant, dataset: &str) -> Result<Vec<VersionSummary>> {
        let sql = "SELECT hash, table_name, mapper, created FROM versions WHERE tenant = ? AND dataset = ? ORDER BY rowid DESC";
        self.read(|db| all(db, sql, [&tenant.name, dataset], VersionSummary::from_row))
    }

    pub(crate) fn version(&self, tenant: &Tenant, dataset: &str, hash: Option<&str>) -> Result<Version> {
        self.read(|db| version(db, tenant, dataset, hash))
    }

    /// Makes it the current one. One that is there already stays as it is.
    pub(crate) fn add_version(
        &self,
        tenant: &Tenant,
        dataset: &str,
        new: &Version,
        mapper_bytes: u64,
    ) -> Result<Version> {
        let (VersionSummary { hash, table, mapper, created_ms }, variables) =
            (&new.summary, serde_json::to_string(&new.variables)?);
        self.write(|db| {
            if mapper.is_some() {
                let sql = "INSERT INTO mappers VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bytes = ?3";
                db.execute(sql, params![tenant.name, mapper, mapper_bytes as i64])?;
            }
            let bytes = (new.job.len() + variables.len()) as i64;
            db.execute(
                "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                params![tenant.name, dataset, hash, table, mapper, created_ms, bytes, variables, new.job],
            )?;
            set_current(db, tenant, dataset, hash)?;
            check_count(db, "datasets", "datasets WHERE tenant = ?", [&tenant.name])?;
            check_count(
                db,
                "versions of a dataset",
                "versions WHERE tenant = ? AND dataset = ?",
                [&tenant.name, dataset],
            )?;
            check_quota(db, tenant).and_then(|()| version(db, tenant, dataset, None))
        })
    }

    /// Its compiled forms count too, and a job with another stack limit adds one.
    pub(crate) fn resize_mapper(&self, tenant: &Tenant, hash: &str, bytes: u64) -> Result<()> {
        let sql = "UPDATE mappers SET bytes = ?3 WHERE tenant = ?1 AND hash = ?2 AND bytes <> ?3";
        self.write(|db| Ok(db.execute(sql, params![tenant.name, hash, bytes as i64]).map(drop)?))
    }

    pub(crate) fn choose_version(&self, tenant: &Tenant, dataset: &str, hash: &str) -> Result<Version> {
        self.write(|db| {
            let chosen = version(db, tenant, dataset, Some(hash))?;
            set_current(db, tenant, dataset, hash).map(|()| chosen)
        })
    }

    /// Gives the mappers that no version uses any more.
    pub(crate) fn delete_dataset(&self, tenant: &Tenant, dataset: &str) -> Result<Vec<String>> {
        self.write(|db| {
            version(db, tenant, dataset, None)?;
            check_unused(db, tenant, "dataset", dataset)?;
            db.execute("DELETE FROM datasets WHERE tenant = ? AND name = ?", [&tenant.name, dataset])?;
            db.execute("DELETE FROM versions WHERE tenant = ? AND dataset = ?", [&tenant.name, dataset])?;
            let sql = "DELETE FROM mappers WHERE tenant = ?1
                AND hash NOT IN (SELECT mapper FROM versions WHERE tenant = ?1 AND mapper IS NOT NULL) RETURNING hash";
            all(db, sql, [&tenant.name], |row| row.get(0))
        })
    }
}
