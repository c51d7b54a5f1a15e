//! Datasets and their versions.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::bodies::JsonBody;
use super::responses::download;
use super::{Caller, Shared};
use crate::error::{Result, no_such};
use crate::files::{self, MODULE, TenantFiles};
use crate::store::{Dataset, Version, VersionSummary};

/// List your datasets
#[utoipa::path(get, path = "/api/datasets", responses((status = OK, body = Vec<Dataset>)))]
pub async fn list_datasets(State(service): Shared, Extension(tenant): Caller) -> Result<Json<Vec<Dataset>>> {
    service.store.datasets(&tenant).map(Json)
}

#[derive(Serialize, ToSchema)]
pub struct History {
    current: Version,
    /// The newest first.
    versions: Vec<VersionSummary>,
}

/// Show a dataset's current version, and list them all
#[utoipa::path(get, path = "/api/datasets/{dataset}", responses((status = OK, body = History)))]
pub async fn get_dataset(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(dataset): Path<String>,
) -> Result<Json<History>> {
    let store = &service.store;
    Ok(Json(History { current: store.version(&tenant, &dataset, None)?, versions: store.versions(&tenant, &dataset)? }))
}

/// Delete a dataset and its versions. Its table and its imports stay
#[utoipa::path(delete, path = "/api/datasets/{dataset}", responses((status = NO_CONTENT)))]
pub async fn delete_dataset(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(dataset): Path<String>,
) -> Result<StatusCode> {
    let _turn = service.gate.own_turn(&tenant).await?;
    for hash in service.store.delete_dataset(&tenant, &dataset)? {
        files::remove(&TenantFiles::of(&service.config.data, &tenant).mapper(&hash))?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Show a version
#[utoipa::path(get, path = "/api/datasets/{dataset}/versions/{version}", responses((status = OK, body = Version)))]
pub async fn get_version(
    State(service): Shared,
    Extension(tenant): Caller,
    Path((dataset, version)): Path<(String, String)>,
) -> Result<Json<Version>> {
    service.store.version(&tenant, &dataset, Some(&version)).map(Json)
}

/// Download a version's mapper
#[utoipa::path(get, path = "/api/datasets/{dataset}/versions/{version}/mapper",
    responses((status = OK, content_type = "application/octet-stream")))]
pub async fn get_mapper(
    State(service): Shared,
    Extension(tenant): Caller,
    Path((dataset, version)): Path<(String, String)>,
) -> Result<Response> {
    let hash =
        service.store.version(&tenant, &dataset, Some(&version))?.summary.mapper.ok_or_else(|| no_such("mapper"))?;
    download(&TenantFiles::of(&service.config.data, &tenant).mapper(&hash).join(MODULE)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    version: String,
}

/// Go back, or forward, to a version
#[utoipa::path(put, path = "/api/datasets/{dataset}/current", request_body = Choice, responses((status = OK, body = Version)))]
pub async fn choose_version(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(dataset): Path<String>,
    JsonBody(Choice { version }): JsonBody<Choice>,
) -> Result<Json<Version>> {
    service.store.choose_version(&tenant, &dataset, &version).map(Json)
}
