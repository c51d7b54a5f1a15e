//! The service's state, in SQLite. Whatever takes a tenant sees only that tenant's rows.

mod datasets;
mod imports;
mod tenants;
mod uploads;

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
pub use datasets::{Dataset, Version, VersionSummary};
pub use imports::{Import, ImportRequest, State};
use rusqlite::types::Type;
use rusqlite::{Connection, Params, Row, TransactionBehavior};
use serde::de::DeserializeOwned;
pub use tenants::{Caller, Token};
pub use uploads::Upload;

use crate::error::{Kind, Result};
use crate::sync::lock;
use crate::{Tenant, files};

/// The database's format version is how many of these it has had. One that was released never changes.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];
/// Of datasets, of a dataset's versions, of uploads and of waiting imports, for each tenant.
const MAX_COUNT: i64 = 1000;

pub struct Store(Mutex<Connection>);

impl Store {
    /// Creates the directory and the database if need be. Other processes may have it open too.
    pub fn open(data: &Path) -> anyhow::Result<Store> {
        let open = || {
            files::create_private(data)?;
            let path = data.join("hbulk.db");
            // SQLite gives its other files the same mode.
            std::fs::File::options()
                .create(true)
                .append(true)
                .open(&path)?
                .set_permissions(PermissionsExt::from_mode(0o600))?;
            let mut db = Connection::open(path)?;
            db.busy_timeout(Duration::from_secs(30))?;
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
            migrate(&mut db, MIGRATIONS).map(|()| Store(Mutex::new(db)))
        };
        open().with_context(|| format!("cannot use the data directory {}", data.display()))
    }

    fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        tokio::task::block_in_place(|| work(&lock(&self.0)))
    }

    /// All of `work` is durable once this returns, or none of it happens.
    fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        tokio::task::block_in_place(|| {
            let mut db = lock(&self.0);
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }

    pub(crate) fn stored_bytes(&self, tenant: &Tenant) -> Result<u64> {
        self.read(|db| stored_bytes(db, tenant))
    }

    /// How many more bytes the tenant may store.
    pub(crate) fn room(&self, tenant: &Tenant) -> Result<u64> {
        Ok(tenant.stored_bytes.saturating_sub(self.stored_bytes(tenant)?))
    }

    pub(crate) fn file_names(&self, tenant: &Tenant) -> Result<HashSet<String>> {
        let sql = "SELECT id FROM uploads WHERE tenant = ?1 UNION ALL SELECT hash FROM mappers WHERE tenant = ?1
            UNION ALL SELECT id FROM imports WHERE tenant = ?1";
        Ok(self.read(|db| all(db, sql, [&tenant.name], |row| row.get(0)))?.into_iter().collect())
    }
}

fn migrate(db: &mut Connection, migrations: &[&str]) -> anyhow::Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = transaction.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
    let known = migrations.len();
    ensure!(
        found as usize <= known,
        "its database has format version {found}, and this hbulk reads {known}: use a later hbulk"
    );
    migrations[found as usize..].iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", known as u32)?;
    Ok(transaction.commit()?)
}

fn all<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
}

fn number(db: &Connection, sql: &str, params: impl Params) -> Result<i64> {
    Ok(db.prepare_cached(sql)?.query_one(params, |row| row.get(0))?)
}

fn amount(row: &Row, column: &str) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

/// NULL reads as JSON's null.
fn json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get::<_, Option<String>>(column)?.as_deref().unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

fn stored_bytes(db: &Connection, tenant: &Tenant) -> Result<u64> {
    let sum =
        |table| number(db, &format!("SELECT coalesce(sum(bytes), 0) FROM {table} WHERE tenant = ?"), [&tenant.name]);
    Ok(["uploads", "mappers", "versions", "imports"].into_iter().map(sum).sum::<Result<i64>>()? as u64)
}

/// For the end of a transaction that has added something.
fn check_quota(db: &Connection, tenant: &Tenant) -> Result<()> {
    if stored_bytes(db, tenant)? > tenant.stored_bytes { Err(over_quota(tenant)) } else { Ok(()) }
}

pub fn over_quota(tenant: &Tenant) -> crate::error::Problem {
    let quota = ByteSize(tenant.stored_bytes);
    Kind::TooLarge.because(format!("this would pass your quota of {quota} stored: delete uploads, imports or datasets"))
}

fn check_count(db: &Connection, things: &str, rows: &str, params: impl Params) -> Result<()> {
    match number(db, &format!("SELECT count(*) FROM {rows}"), params)? {
        ..=MAX_COUNT => Ok(()),
        _ => Err(Kind::TooMany.because(format!("you may have {MAX_COUNT} {things}"))),
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn a_database_moves_forward_whole_or_not_at_all_and_never_back() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        store.add_tenant(&Tenant::named("acme")).unwrap();
        let later = |migration| migrate(&mut lock(&store.0), &[MIGRATIONS, &[migration]].concat());
        assert!(later("DELETE FROM tenants; SELECT nonsense").is_err());
        assert_eq!(Store::open(dir.path()).unwrap().tenants().unwrap().len(), 1);

        later("ALTER TABLE tenants ADD COLUMN extra TEXT").unwrap();
        later("ALTER TABLE tenants ADD COLUMN extra TEXT").unwrap();
        assert_eq!(store.tenants().unwrap()[0].namespace, "acme");
        assert!(format!("{:#}", Store::open(dir.path()).err().unwrap()).ends_with("use a later hbulk"));
    }

    #[test]
    fn a_token_is_kept_only_as_its_hash() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let token = store.create_token(None).unwrap();
        let kept: Vec<u8> = files::list(dir.path())
            .iter()
            .flat_map(|(name, _)| std::fs::read(dir.path().join(name)).unwrap())
            .collect();
        let holds = |part: &[u8]| kept.windows(part.len()).any(|window| window == part);
        assert!(holds(&Sha256::digest(&token)) && !holds(&token.as_bytes()[token.len() - 16..]));
    }
}
