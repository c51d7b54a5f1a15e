//! The requests that wait for a child: the check of a new version, and a preview.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::body::Body;
use axum::extract::{FromRequest, Multipart, Path, Request, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use futures::StreamExt;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use super::bodies::{self, JsonBody, Received, announced_bytes, check_size, in_time};
use super::imports::check_request;
use super::{Caller, Service, Shared};
use crate::Tenant;
use crate::error::{Kind, Result};
use crate::files::{self, MODULE, TenantFiles};
use crate::stamp::now_ms;
use crate::store::{ImportRequest, Version, VersionSummary, over_quota};
use crate::task::{Ending, Outcome, Previewed, Task, Watch, Work};

const FORM: &str = "a job with its mapper";
const MAX_FORM_BYTES: u64 = 65 << 20;
const MAX_PREVIEWED: usize = 100;

#[derive(ToSchema)]
pub struct NewVersion {
    /// The job file.
    job: String,
    /// If the job has a module and this is left out, the current version's mapper is kept.
    #[schema(value_type = Option<String>, format = Binary)]
    mapper: Option<(TempDir, Received)>,
    /// A JSON object, with a value for each `${name}` in the job. An import may give others.
    #[schema(value_type = Option<String>)]
    variables: BTreeMap<String, String>,
}

/// Check a job and its mapper, and make them the dataset's current version. This creates the dataset if need be
#[utoipa::path(post, path = "/api/datasets/{dataset}/versions", responses((status = CREATED, body = Version)),
    request_body(content = NewVersion, content_type = "multipart/form-data"))]
pub async fn add_version(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(dataset): Path<String>,
    request: Request,
) -> Result<(StatusCode, Json<Version>)> {
    let is_plain = dataset.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if !is_plain || dataset.len() > 100 || dataset.starts_with('.') {
        return Err(
            Kind::BadRequest.because("a dataset's name has up to 100 bytes of letters, digits, _, - and inner dots")
        );
    }
    check_size(FORM, announced_bytes(request.headers()), MAX_FORM_BYTES)?;
    // A malformed form is held in memory, so the turn comes first.
    let turn = service.gate.own_turn(&tenant).await?;
    let seen = Arc::new(AtomicU64::new(0));
    let new = read_form(&service, &tenant, request.map(|body| limited(body, seen.clone()))).await;
    let new = check_size(FORM, seen.load(Ordering::Relaxed), MAX_FORM_BYTES).and(new)?;
    let added = in_turn(service, tenant, turn, move |service, tenant, watch| {
        check_and_add(service, tenant, &dataset, new, watch)
    });
    Ok((StatusCode::CREATED, Json(added.await?)))
}

fn limited(body: Body, seen: Arc<AtomicU64>) -> Body {
    Body::from_stream(body.into_data_stream().map(move |chunk| {
        let len = chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        check_size(FORM, seen.fetch_add(len, Ordering::Relaxed) + len, MAX_FORM_BYTES)
            .map_err(axum::Error::new)
            .and(chunk)
    }))
}

async fn read_form(service: &Service, tenant: &Tenant, request: Request) -> Result<NewVersion> {
    let expected = "send a form with job, and if need be mapper and variables: curl -F job=@job.toml";
    let mut form = Multipart::from_request(request, &()).await.map_err(|_| Kind::BadRequest.because(expected))?;
    let mut job = None;
    let mut mapper = None;
    let mut variables = BTreeMap::new();
    while let Some(field) = in_time(form.next_field()).await? {
        match field.name() {
            Some("job") => job = Some(bodies::text("a job", field).await?),
            Some("variables") => variables = bodies::parsed("variables", &bodies::text("variables", field).await?)?,
            Some("mapper") => {
                let dir = TenantFiles::of(&service.config.data, tenant).scratch()?;
                let received = bodies::receive(service, tenant, field, &dir.path().join(MODULE)).await?;
                mapper = Some((dir, received));
            }
            _ => return Err(Kind::BadRequest.because(expected)),
        }
    }
    Ok(NewVersion { job: job.ok_or_else(|| Kind::BadRequest.because(expected))?, mapper, variables })
}

fn check_and_add(service: &Service, tenant: &Tenant, dataset: &str, new: NewVersion, watch: &Watch) -> Result<Version> {
    let (files, NewVersion { job, mapper: sent, variables }) = (TenantFiles::of(&service.config.data, tenant), new);
    let current = || service.store.version(tenant, dataset, None).ok()?.summary.mapper;
    let mapper = sent.as_ref().map(|(_, received)| received.sha256.clone()).or_else(current);
    let home = mapper.as_ref().map(|hash| files.mapper(hash));
    let arrived =
        sent.as_ref().map(|(dir, _)| dir.path().to_owned()).filter(|_| !home.iter().any(|home| home.exists()));

    let summary = VersionSummary { hash: String::new(), table: String::new(), mapper, created_ms: now_ms() };
    let mut version = Version { summary, job, variables };
    let scratch = files.scratch()?;
    let mapper_dir = arrived.clone().or(home.clone());
    let request = &ImportRequest::default();
    let task = Task {
        config: &service.config,
        store: &service.store,
        tenant,
        version: &version,
        mapper_dir,
        request,
        dir: scratch.path(),
    };
    let (table, has_mapper) = match task.run(Work::Check, watch)? {
        Ending::Outcome(Outcome::Checked { table, has_mapper }) => (table, has_mapper),
        other => return Err(other.problem()),
    };
    if sent.is_some() && !has_mapper {
        return Err(
            Kind::Job.because(format!("the job does not use the mapper: make its [map] say module = \"{MODULE}\""))
        );
    }

    let mapper = version.summary.mapper.take().filter(|_| has_mapper);
    let hash = format!("{:x}", Sha256::digest(serde_json::to_vec(&(&version.job, &version.variables, &mapper))?));
    version.summary = VersionSummary { hash, table, mapper, ..version.summary };
    let placed = arrived.zip(home.as_ref()).map(|(from, to)| files::place(&from, to).map(|()| to)).transpose()?;
    let added = service.store.add_version(tenant, dataset, &version, home.as_deref().map_or(0, files::size));
    added.inspect_err(|_| drop(placed.map(|dir| files::remove(dir))))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PreviewRequest {
    /// As for an import.
    #[serde(default)]
    input: ImportRequest,
    /// How many to show: 10, or up to 100.
    records: Option<usize>,
    /// A job to try in place of the version's, with the version's mapper. It is not saved.
    job: Option<String>,
}

/// Show the first records beside their cells, and the faults in a longer stretch. It changes nothing
#[utoipa::path(post, path = "/api/datasets/{dataset}/preview", request_body = PreviewRequest,
    responses((status = OK, body = Previewed)))]
pub async fn preview(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(dataset): Path<String>,
    JsonBody(PreviewRequest { input, records, job }): JsonBody<PreviewRequest>,
) -> Result<Json<Previewed>> {
    check_request(&tenant, &input)?;
    let records = records.unwrap_or(10);
    if records > MAX_PREVIEWED {
        return Err(Kind::BadRequest.because(format!("a preview shows up to {MAX_PREVIEWED} records")));
    }
    let turn = service.gate.own_turn(&tenant).await?;
    let previewed = in_turn(service, tenant, turn, move |service, tenant, watch| {
        let store = &service.store;
        let files = TenantFiles::of(&service.config.data, tenant);
        let mut version = store.version(tenant, &dataset, input.version.as_deref())?;
        let scratch = files.scratch()?;
        version.job = job.unwrap_or(version.job);
        let mapper_dir = version.summary.mapper.as_ref().map(|hash| files.mapper(hash));
        let task = Task {
            config: &service.config,
            store,
            tenant,
            version: &version,
            mapper_dir,
            request: &input,
            dir: scratch.path(),
        };
        match task.run(Work::Preview { records }, watch)? {
            Ending::Outcome(Outcome::Previewed(previewed)) => Ok(previewed),
            other => Err(other.problem()),
        }
    });
    previewed.await.map(Json)
}

/// The work is cancelled if the client goes away, and keeps its turn until it has ended.
async fn in_turn<T: Send + 'static>(
    service: Arc<Service>,
    tenant: Tenant,
    own_turn: OwnedSemaphorePermit,
    work: impl FnOnce(&Service, &Tenant, &Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    // Even one that fails can add to a mapper's compiled forms.
    if service.store.room(&tenant)? == 0 {
        return Err(over_quota(&tenant));
    }
    struct Waiting(Arc<Watch>);
    impl Drop for Waiting {
        fn drop(&mut self) {
            self.0.cancel.store(true, Ordering::Relaxed);
        }
    }
    let turn = [own_turn, service.gate.turn_for_trial().await?];
    let watch = Arc::new(Watch::default());
    let _waiting = Waiting(watch.clone());
    tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work(&service, &tenant, &watch)
    })
    .await?
}
