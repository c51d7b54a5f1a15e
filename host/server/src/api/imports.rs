//! Imports, and what they leave.

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::bodies::JsonBody;
use super::responses::download;
use super::{Caller, Service, Shared};
use crate::error::{Kind, Result, no_such};
use crate::files::{self, REJECTS, TenantFiles};
use crate::store::{Import, ImportRequest};
use crate::{Tenant, confine};

const PAGE: u32 = 100;

/// What can be told without parsing the job. The child judges all of it again.
pub(super) fn check_request(tenant: &Tenant, request: &ImportRequest) -> Result<()> {
    if request.upload.is_some() && !request.paths.is_empty() {
        return Err(Kind::BadRequest.because("give an upload or paths, not both"));
    }
    request.max_errors()?;
    request.rate()?;
    if let Some(timestamp) = request.timestamp {
        hbulk::check_timestamp(timestamp, &request.risks())?;
    }
    request.paths.iter().try_for_each(|path| confine::check_path(tenant, path))
}

fn shown(service: &Service, import: Import) -> Json<Import> {
    let progress = service.queue.progress(&import.id).filter(|_| import.ended_ms.is_none());
    Json(Import { progress, ..import })
}

/// Queue an import. Once it is accepted, it outlasts a crash of the service
#[utoipa::path(post, path = "/api/datasets/{dataset}/imports", request_body = ImportRequest,
    params(("dataset" = String, Path), ("Idempotency-Key" = Option<String>, Header, description = "Requests with one key start one import.")),
    responses((status = ACCEPTED, body = Import), (status = OK, body = Import, description = "The import that has this key.")))]
pub async fn start_import(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(dataset): Path<String>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<ImportRequest>,
) -> Result<(StatusCode, Json<Import>)> {
    let key = headers.get("idempotency-key").map(|key| key.to_str().ok().filter(|key| (1..=200).contains(&key.len())));
    let key =
        key.map(|key| key.ok_or_else(|| Kind::BadRequest.because("an idempotency key has 1 to 200 ASCII characters")));
    check_request(&tenant, &request)?;
    let (import, is_new) = service.store.submit(&tenant, &dataset, &request, key.transpose()?)?;
    service.queue.wake();
    Ok((if is_new { StatusCode::ACCEPTED } else { StatusCode::OK }, shown(&service, import)))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Page {
    dataset: Option<String>,
    /// The last id of the page before.
    before: Option<String>,
}

/// List 100 of your imports, the newest first
#[utoipa::path(get, path = "/api/imports", params(Page), responses((status = OK, body = Vec<Import>)))]
pub async fn list_imports(
    State(service): Shared,
    Extension(tenant): Caller,
    Query(page): Query<Page>,
) -> Result<Json<Vec<Import>>> {
    let mut imports = service.store.imports(&tenant, page.dataset.as_deref(), page.before.as_deref(), PAGE)?;
    for report in imports.iter_mut().filter_map(|import| import.report.as_mut()?.as_object_mut()) {
        report.retain(|_, value| value.is_number());
    }
    Ok(Json(imports.into_iter().map(|import| shown(&service, import).0).collect()))
}

/// Show an import, with its progress or its report
#[utoipa::path(get, path = "/api/imports/{import}", responses((status = OK, body = Import)))]
pub async fn get_import(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(import): Path<String>,
) -> Result<Json<Import>> {
    Ok(shown(&service, service.store.import(&tenant, &import)?))
}

/// Cancel an import. One that has begun to load is finished instead
#[utoipa::path(post, path = "/api/imports/{import}/cancel", responses((status = OK, body = Import)))]
pub async fn cancel_import(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(import): Path<String>,
) -> Result<Json<Import>> {
    let import = service.store.cancel(&tenant, &import)?;
    service.queue.cancel(&import.id);
    Ok(shown(&service, import))
}

/// Queue a stalled import again. It loads just what is missing
#[utoipa::path(post, path = "/api/imports/{import}/resume", responses((status = OK, body = Import)))]
pub async fn resume_import(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(import): Path<String>,
) -> Result<Json<Import>> {
    let import = service.store.resume(&tenant, &import)?;
    service.queue.wake();
    Ok(Json(import))
}

/// Forget an import that has ended, with its rejects and its idempotency key. The table stays as it is
#[utoipa::path(delete, path = "/api/imports/{import}", responses((status = NO_CONTENT)))]
pub async fn delete_import(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(import): Path<String>,
) -> Result<StatusCode> {
    service.store.delete_import(&tenant, &import)?;
    tokio::task::block_in_place(|| files::remove(&TenantFiles::of(&service.config.data, &tenant).import(&import)))?;
    Ok(StatusCode::NO_CONTENT)
}

/// The start of what the mapper logged and printed, once the import has ended
#[utoipa::path(get, path = "/api/imports/{import}/log", responses((status = OK, body = String, content_type = "text/plain")))]
pub async fn get_log(State(service): Shared, Extension(tenant): Caller, Path(import): Path<String>) -> Result<String> {
    let report = service.store.import(&tenant, &import)?.report;
    let log = report.as_ref().and_then(|report| report.pointer("/mapper/log")).and_then(Value::as_str);
    Ok(log.unwrap_or_default().lines().map(|line| format!("{}\n", hbulk::Inert(line))).collect())
}

#[derive(Serialize, ToSchema)]
pub struct RejectsFile {
    /// It names the file in a download.
    index: usize,
    name: String,
    bytes: u64,
}

fn rejects(service: &Service, tenant: &Tenant, import: &str) -> Result<(std::path::PathBuf, Vec<RejectsFile>)> {
    let import = service.store.import(tenant, import)?;
    let dir = TenantFiles::of(&service.config.data, tenant).import(&import.id).join(REJECTS);
    let files = import.ended_ms.map(|_| files::list(&dir)).unwrap_or_default();
    Ok((dir, files.into_iter().enumerate().map(|(index, (name, bytes))| RejectsFile { index, name, bytes }).collect()))
}

/// List the files of an ended import's bad records, and that of the reasons
#[utoipa::path(get, path = "/api/imports/{import}/rejects", responses((status = OK, body = Vec<RejectsFile>)))]
pub async fn list_rejects(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(import): Path<String>,
) -> Result<Json<Vec<RejectsFile>>> {
    Ok(Json(rejects(&service, &tenant, &import)?.1))
}

/// Download one of those files
#[utoipa::path(get, path = "/api/imports/{import}/rejects/{index}", responses((status = OK, content_type = "application/octet-stream")))]
pub async fn get_rejects(
    State(service): Shared,
    Extension(tenant): Caller,
    Path((import, index)): Path<(String, usize)>,
) -> Result<Response> {
    let (dir, files) = rejects(&service, &tenant, &import)?;
    download(&dir.join(&files.get(index).ok_or_else(|| no_such("file"))?.name)).await
}
