//! Imports, which are also the queue.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroU64;

use hbulk::Risk;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Store, all, check_count, check_quota, datasets, json, number, tenants, uploads};
use crate::Tenant;
use crate::error::{Kind, Problem, Result, no_such};
use crate::stamp::{now_ms, random_id};

/// What to read, and how. With neither `upload` nor `paths`, the job's own paths are read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImportRequest {
    /// By default the current one.
    pub version: Option<String>,
    pub upload: Option<String>,
    pub paths: Vec<String>,
    /// They fill `${name}`.
    pub variables: BTreeMap<String, String>,
    /// Of the cells, in milliseconds. By default, when the import was accepted.
    pub timestamp: Option<i64>,
    /// How many bad records may be skipped: a number, or a share such as "0.5%".
    pub max_errors: Option<Value>,
    /// The most bytes to write in a second: a number, or a size such as "20MiB".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Value>,
    /// Leaves the table showing only this import's cells.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replace: bool,
    /// Checks to go on in spite of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<Allowance>,
}

/// The risks that are a tenant's own to take. A table's other guards are the operator's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Allowance {
    Replicated,
    TimeUnit,
    Empty,
    Shrink,
}

impl ImportRequest {
    pub fn risks(&self) -> Vec<Risk> {
        let risk = |allowance: &Allowance| match allowance {
            Allowance::Replicated => Risk::Replicated,
            Allowance::TimeUnit => Risk::TimeUnit,
            Allowance::Empty => Risk::Empty,
            Allowance::Shrink => Risk::Shrink,
        };
        self.allow.iter().map(risk).collect()
    }

    pub fn max_errors(&self) -> Result<Option<hbulk::MaxErrors>> {
        parsed("max_errors", self.max_errors.as_ref(), str::parse)
    }

    pub fn rate(&self) -> Result<Option<NonZeroU64>> {
        parsed("rate", self.rate.as_ref(), hbulk::parse_rate)
    }
}

/// For a field that is a number or text.
fn parsed<T, E: Display>(name: &str, value: Option<&Value>, parse: fn(&str) -> Result<T, E>) -> Result<Option<T>> {
    let Some(value) = value else { return Ok(None) };
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    parse(&text).map(Some).map_err(|why| Kind::BadRequest.because(format!("{name}: {why}")))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Running,
    Succeeded,
    /// The table is unchanged, as it is after a cancel.
    Failed,
    Cancelled,
    /// The table may be partly loaded. Resuming loads the rest.
    Stalled,
}

impl State {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Import {
    pub id: String,
    pub dataset: String,
    pub version: String,
    pub request: ImportRequest,
    pub state: State,
    /// How often it was started. Its cells are loaded once.
    pub attempts: u32,
    pub cancel_requested: bool,
    /// It rises in the order in which imports were accepted.
    pub created_ms: i64,
    pub started_ms: Option<i64>,
    pub ended_ms: Option<i64>,
    /// While it runs: `stage`, `done` and `total`, and the `records` so far.
    pub progress: Option<Value>,
    pub error: Option<Problem>,
    /// As `hbulk import --report` writes it. A list has only its counts.
    pub report: Option<Value>,
}

impl Import {
    /// The request with its timestamp, which is the same for every attempt. So of two imports the later one wins,
    /// whichever is loaded first.
    pub fn dated_request(&self) -> ImportRequest {
        ImportRequest { timestamp: self.request.timestamp.or(Some(self.created_ms)), ..self.request.clone() }
    }
}

fn from_row(row: &Row) -> rusqlite::Result<Import> {
    Ok(Import {
        id: row.get("id")?,
        dataset: row.get("dataset")?,
        version: row.get("version")?,
        request: json(row, "request")?,
        state: json(row, "quoted_state")?,
        attempts: row.get("attempts")?,
        cancel_requested: row.get("is_cancelled")?,
        created_ms: row.get("created")?,
        started_ms: row.get("started")?,
        ended_ms: row.get("ended")?,
        progress: None,
        error: json(row, "error")?,
        report: json(row, "report")?,
    })
}

fn select(db: &Connection, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Import>> {
    all(db, &format!("SELECT *, json_quote(state) AS quoted_state FROM imports WHERE {condition}"), params, from_row)
}

fn import(db: &Connection, tenant: &Tenant, id: &str) -> Result<Import> {
    select(db, "tenant = ? AND id = ?", [&tenant.name, id])?.pop().ok_or_else(|| no_such("import"))
}

/// `thing` is a column.
pub(super) fn check_unused(db: &Connection, tenant: &Tenant, thing: &str, name: &str) -> Result<()> {
    let sql = format!(
        "SELECT count(*) FROM imports WHERE state IN ('queued', 'running', 'stalled') AND tenant = ? AND {thing} = ?"
    );
    match number(db, &sql, [&tenant.name, name])? {
        0 => Ok(()),
        _ => Err(Kind::Conflict.because(format!("an unfinished import uses this {thing}: wait for it, or cancel it"))),
    }
}

/// What tenants do.
impl Store {
    /// Also says whether it is new, rather than the one that has this key.
    pub(crate) fn submit(
        &self,
        tenant: &Tenant,
        dataset: &str,
        request: &ImportRequest,
        key: Option<&str>,
    ) -> Result<(Import, bool)> {
        self.write(|db| {
            if let Some(known) = select(db, "tenant = ? AND idempotency_key = ?", params![tenant.name, key])?.pop() {
                let is_same = known.dataset == dataset && known.request == *request;
                let reused = || Kind::Conflict.because("this idempotency key was used for another request");
                return is_same.then_some((known, false)).ok_or_else(reused);
            }
            let version = datasets::version(db, tenant, dataset, request.version.as_deref())?.summary.hash;
            request.upload.as_ref().map(|id| uploads::upload(db, tenant, id)).transpose()?;
            let id = random_id();
            let text = serde_json::to_string(request)?;
            let last = number(db, "SELECT coalesce((SELECT created FROM imports ORDER BY number DESC LIMIT 1), 0)", [])?;
            let created = now_ms().max(last + 1);
            db.execute(
                "INSERT INTO imports (id, tenant, dataset, version, upload, idempotency_key, state, created, bytes, request)
                VALUES (?, ?, ?, ?, ?, ?, 'queued', ?, ?, ?)",
                params![id, tenant.name, dataset, version, request.upload, key, created, text.len() as i64, text],
            )?;
            check_count(db, "imports waiting", "imports WHERE state = 'queued' AND tenant = ?", [&tenant.name])?;
            check_quota(db, tenant).and_then(|()| Ok((import(db, tenant, &id)?, true)))
        })
    }

    pub(crate) fn import(&self, tenant: &Tenant, id: &str) -> Result<Import> {
        self.read(|db| import(db, tenant, id))
    }

    /// The newest first.
    pub(crate) fn imports(
        &self,
        tenant: &Tenant,
        dataset: Option<&str>,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Import>> {
        let condition = "tenant = ?1 AND (?2 IS NULL OR dataset = ?2)
            AND (?3 IS NULL OR number < (SELECT number FROM imports WHERE id = ?3)) ORDER BY number DESC LIMIT ?4";
        self.read(|db| {
            before.map(|id| import(db, tenant, id)).transpose()?;
            select(db, condition, params![tenant.name, dataset, before, limit])
        })
    }

    /// One that has been started may have begun to load, so only its task can tell how it ends.
    pub(crate) fn cancel(&self, tenant: &Tenant, id: &str) -> Result<Import> {
        self.change(tenant, id, &[State::Queued, State::Running, State::Cancelled], |db| {
            db.execute("UPDATE imports SET is_cancelled = 1 WHERE id = ?", [id])?;
            let sql =
                "UPDATE imports SET state = 'cancelled', ended = ? WHERE id = ? AND state = 'queued' AND attempts = 0";
            db.execute(sql, params![now_ms(), id])
        })
    }

    pub(crate) fn resume(&self, tenant: &Tenant, id: &str) -> Result<Import> {
        self.change(tenant, id, &[State::Stalled], |db| {
            db.execute("UPDATE imports SET state = 'queued', ended = NULL, error = NULL WHERE id = ?", [id])
        })
    }

    pub(crate) fn delete_import(&self, tenant: &Tenant, id: &str) -> Result<()> {
        self.write(|db| {
            check_state(
                &import(db, tenant, id)?,
                &[State::Succeeded, State::Failed, State::Cancelled, State::Stalled],
            )?;
            Ok(db.execute("DELETE FROM imports WHERE id = ?", [id]).map(drop)?)
        })
    }

    fn change(
        &self,
        tenant: &Tenant,
        id: &str,
        from: &[State],
        work: impl FnOnce(&Connection) -> rusqlite::Result<usize>,
    ) -> Result<Import> {
        self.write(|db| {
            check_state(&import(db, tenant, id)?, from)?;
            work(db)?;
            import(db, tenant, id)
        })
    }
}

fn check_state(import: &Import, allowed: &[State]) -> Result<()> {
    let refusal =
        || Kind::Conflict.because(format!("this cannot be done to an import whose state is {}", import.state.name()));
    allowed.contains(&import.state).then_some(()).ok_or_else(refusal)
}

/// What the queue does.
impl Store {
    pub(crate) fn requeue_running(&self) -> Result<usize> {
        self.write(|db| Ok(db.execute("UPDATE imports SET state = 'queued' WHERE state = 'running'", [])?))
    }

    /// Marks the next import as running. It is the oldest of the tenant that runs the fewest, and has waited longest.
    ///
    /// The last free worker goes only to a tenant that runs none, so that no tenant can hold them all.
    pub(crate) fn start_next(&self, workers: usize) -> Result<Option<(Tenant, Import)>> {
        let sql = "SELECT name, id FROM (
                SELECT name, jobs,
                    (SELECT id FROM imports WHERE state = 'queued' AND tenant = name ORDER BY number LIMIT 1) AS id,
                    (SELECT count(*) FROM imports WHERE state = 'running' AND tenant = name) AS running,
                    (SELECT max(started) FROM imports WHERE tenant = name) AS last
                FROM tenants)
            WHERE id IS NOT NULL AND running < jobs AND ?1 > min(running, 1) ORDER BY running, last, name LIMIT 1";
        self.write(|db| {
            let free = workers as i64 - number(db, "SELECT count(*) FROM imports WHERE state = 'running'", [])?;
            let read = |row: &Row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?));
            let Some((name, id)) = all(db, sql, [free], read)?.pop() else { return Ok(None) };
            let start = "UPDATE imports SET state = 'running', attempts = attempts + 1, started = ? WHERE id = ?";
            db.execute(start, params![now_ms(), id])?;
            let tenant = tenants::tenant(db, &name)?;
            import(db, &tenant, &id).map(|import| Some((tenant, import)))
        })
    }

    /// `file_bytes` is the size of its rejects.
    pub(crate) fn end(
        &self,
        id: &str,
        state: State,
        error: Option<&Problem>,
        report: Option<&Value>,
        file_bytes: u64,
    ) -> Result<()> {
        let error = error.map(serde_json::to_string).transpose()?;
        let report = report.map(Value::to_string);
        let bytes = file_bytes as i64 + error.iter().chain(&report).map(|text| text.len() as i64).sum::<i64>();
        let sql =
            "UPDATE imports SET (state, ended, error, report, bytes) = (?, ?, ?, ?, ? + length(request)) WHERE id = ?";
        let ended = (state != State::Queued).then(now_ms);
        self.write(|db| Ok(db.execute(sql, params![state.name(), ended, error, report, bytes, id]).map(drop)?))
    }

    /// By tenant and state.
    pub(crate) fn count_imports(&self) -> Result<Vec<(String, String, i64)>> {
        let sql = "SELECT tenant, state, count(*) FROM imports GROUP BY state, tenant";
        self.read(|db| all(db, sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Version, VersionSummary};

    fn store_with(waiting: &[(&str, u32, usize)]) -> (Store, tempfile::TempDir) {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        for &(name, jobs, imports) in waiting {
            let tenant = Tenant { jobs, ..Tenant::named(name) };
            let summary = VersionSummary { hash: "h".into(), table: "t".into(), mapper: None, created_ms: 0 };
            store.add_tenant(&tenant).unwrap();
            store.add_version(&tenant, "d", &Version { summary, job: "".into(), variables: [].into() }, 0).unwrap();
            (0..imports).for_each(|_| drop(store.submit(&tenant, "d", &ImportRequest::default(), None).unwrap()));
        }
        (store, dir)
    }

    #[test]
    fn tenants_take_turns_however_many_one_has_queued() {
        let (store, _dir) = store_with(&[("a", 9, 5), ("b", 9, 1), ("c", 9, 2)]);
        let mut order = String::new();
        while let Some((tenant, import)) = store.start_next(1).unwrap() {
            assert!(store.start_next(1).unwrap().is_none());
            order += &tenant.name;
            store.end(&import.id, State::Succeeded, None, None, 0).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        assert_eq!(order, "abcacaaa");
    }

    #[test]
    fn a_tenant_gets_neither_more_than_its_quota_nor_the_last_worker() {
        let started = |waiting, workers| {
            let (store, _dir) = store_with(waiting);
            let mut names: Vec<_> =
                std::iter::from_fn(|| store.start_next(workers).unwrap()).map(|(tenant, _)| tenant.name).collect();
            names.sort();
            names.concat()
        };
        assert_eq!(started(&[("a", 9, 9)], 4), "aaa");
        assert_eq!(started(&[("a", 2, 9), ("b", 1, 9), ("c", 0, 9)], 9), "aab");
    }
}
