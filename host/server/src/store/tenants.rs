//! Tenants and tokens, which the operator makes.

use rusqlite::{Connection, Row, params};
use sha2::{Digest, Sha256};

use super::{Store, all, amount, json, number};
use crate::error::{Kind, Result};
use crate::stamp::{now_ms, random_id};
use crate::{Tenant, confine};

pub struct Token {
    pub id: String,
    /// `None` for the operator.
    pub tenant: Option<String>,
    pub created_ms: i64,
    pub revoked_ms: Option<i64>,
}

pub enum Caller {
    Tenant(Tenant),
    Operator,
    Unknown,
}

impl Tenant {
    fn from_row(row: &Row) -> rusqlite::Result<Tenant> {
        Ok(Tenant {
            name: row.get("name")?,
            namespace: row.get("namespace")?,
            user: row.get("hadoop_user")?,
            keytab: row.get("keytab")?,
            inputs: json(row, "inputs")?,
            jobs: row.get("jobs")?,
            memory_bytes: amount(row, "memory_bytes")?,
            seconds: amount(row, "seconds")?,
            stored_bytes: amount(row, "stored_bytes")?,
        })
    }

    fn save(&self, db: &Connection) -> Result<()> {
        let Tenant { name, namespace, user, keytab, inputs, jobs, memory_bytes, seconds, stored_bytes } = self;
        let is_word = |text: &str, more: &str| {
            (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
        };
        let others = "SELECT count(*) FROM tenants WHERE namespace = ? AND name <> ?";
        let rules = [
            (is_word(name, "_-"), "a tenant's name has 1 to 64 letters, digits, _ or -"),
            (is_word(user, "_-."), "a user's name has 1 to 64 letters, digits, _, - or ."),
            (is_word(namespace, "_"), "a namespace has 1 to 64 letters, digits or _"),
            (!matches!(&**namespace, "default" | "hbase"), "the namespaces default and hbase are not for tenants"),
            (number(db, others, [namespace, name])? == 0, "another tenant has this namespace"),
            (*memory_bytes >= 128 << 20, "a task needs at least 128MiB of memory"),
        ];
        if let Some((_, rule)) = rules.iter().find(|(holds, _)| !holds) {
            return Err(Kind::BadRequest.because(rule));
        }
        let inputs =
            serde_json::to_string(&inputs.iter().map(|text| confine::prefix(text)).collect::<Result<Vec<_>>>()?)?;
        let [memory, seconds, stored] = [memory_bytes, seconds, stored_bytes].map(|&amount| amount.min(1 << 60) as i64);
        db.execute(
            "INSERT INTO tenants VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (name) DO UPDATE SET
            (namespace, hadoop_user, keytab, inputs, jobs, memory_bytes, seconds, stored_bytes) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            params![name, namespace, user, keytab, inputs, jobs, memory, seconds, stored],
        )?;
        Ok(())
    }
}

pub(super) fn tenant(db: &Connection, name: &str) -> Result<Tenant> {
    let found = all(db, "SELECT * FROM tenants WHERE name = ?", [name], Tenant::from_row)?.pop();
    found.ok_or_else(|| Kind::NotFound.because(format!("there is no tenant {name}")))
}

impl Store {
    pub fn add_tenant(&self, new: &Tenant) -> Result<()> {
        self.write(|db| match number(db, "SELECT count(*) FROM tenants WHERE name = ? COLLATE NOCASE", [&new.name])? {
            0 => new.save(db),
            _ => {
                Err(Kind::Conflict
                    .because(format!("the tenant {} exists: change it with `hbulk tenant set`", new.name)))
            }
        })
    }

    pub fn change_tenant(&self, name: &str, change: impl FnOnce(&mut Tenant)) -> Result<()> {
        self.write(|db| {
            let mut tenant = tenant(db, name)?;
            change(&mut tenant);
            tenant.save(db)
        })
    }

    pub fn tenants(&self) -> Result<Vec<Tenant>> {
        self.read(|db| all(db, "SELECT * FROM tenants ORDER BY name", [], Tenant::from_row))
    }

    /// This is the only time that the token is known. It cannot be guessed, so a plain hash is enough to keep.
    pub fn create_token(&self, owner: Option<&str>) -> Result<String> {
        let id = &random_id()[..12];
        let token = format!("hbulk_{id}_{}{}", random_id(), random_id());
        self.write(|db| {
            owner.map(|name| tenant(db, name)).transpose()?;
            let hash = Sha256::digest(&token).to_vec();
            db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, NULL)", params![id, hash, owner, now_ms()])?;
            Ok(token)
        })
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        let read = |row: &Row| {
            Ok(Token { id: row.get(0)?, tenant: row.get(1)?, created_ms: row.get(2)?, revoked_ms: row.get(3)? })
        };
        self.read(|db| all(db, "SELECT id, tenant, created, revoked FROM tokens ORDER BY tenant, created", [], read))
    }

    /// It takes the token's id, or the token itself.
    pub fn revoke_token(&self, id: &str) -> Result<()> {
        let sql = "UPDATE tokens SET revoked = coalesce(revoked, ?) WHERE id = ?";
        let id = id.split('_').nth(1).unwrap_or(id);
        self.write(|db| match db.execute(sql, params![now_ms(), id])? {
            0 => Err(Kind::NotFound.because("there is no such token; `hbulk token list` shows their ids")),
            _ => Ok(()),
        })
    }

    pub(crate) fn caller(&self, token: &str) -> Result<Caller> {
        let sql = "SELECT tenant FROM tokens WHERE sha256 = ? AND revoked IS NULL";
        self.read(|db| {
            match all(db, sql, [Sha256::digest(token).to_vec()], |row| row.get::<_, Option<String>>(0))?.pop() {
                Some(Some(name)) => tenant(db, &name).map(Caller::Tenant),
                Some(None) => Ok(Caller::Operator),
                None => Ok(Caller::Unknown),
            }
        })
    }
}
