//! Input files that tenants have sent.

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::imports::check_unused;
use super::{Store, all, amount, check_count, check_quota};
use crate::Tenant;
use crate::error::{Result, no_such};

#[derive(Serialize, ToSchema)]
pub struct Upload {
    pub id: String,
    pub name: String,
    pub bytes: u64,
    pub created_ms: i64,
}

fn from_row(row: &Row) -> rusqlite::Result<Upload> {
    Ok(Upload {
        id: row.get("id")?,
        name: row.get("name")?,
        bytes: amount(row, "bytes")?,
        created_ms: row.get("created")?,
    })
}

pub(super) fn upload(db: &Connection, tenant: &Tenant, id: &str) -> Result<Upload> {
    all(db, "SELECT * FROM uploads WHERE tenant = ? AND id = ?", [&tenant.name, id], from_row)?
        .pop()
        .ok_or_else(|| no_such("upload"))
}

impl Store {
    /// The newest first.
    pub(crate) fn uploads(&self, tenant: &Tenant) -> Result<Vec<Upload>> {
        self.read(|db| all(db, "SELECT * FROM uploads WHERE tenant = ? ORDER BY rowid DESC", [&tenant.name], from_row))
    }

    pub(crate) fn upload(&self, tenant: &Tenant, id: &str) -> Result<Upload> {
        self.read(|db| upload(db, tenant, id))
    }

    pub(crate) fn add_upload(&self, tenant: &Tenant, Upload { id, name, bytes, created_ms }: &Upload) -> Result<()> {
        self.write(|db| {
            db.execute(
                "INSERT INTO uploads VALUES (?, ?, ?, ?, ?)",
                params![id, tenant.name, name, *bytes as i64, created_ms],
            )?;
            check_count(db, "uploads", "uploads WHERE tenant = ?", [&tenant.name])
                .and_then(|()| check_quota(db, tenant))
        })
    }

    pub(crate) fn delete_upload(&self, tenant: &Tenant, id: &str) -> Result<()> {
        self.write(|db| {
            upload(db, tenant, id).and_then(|_| check_unused(db, tenant, "upload", id))?;
            Ok(db.execute("DELETE FROM uploads WHERE id = ?", [id]).map(drop)?)
        })
    }
}
