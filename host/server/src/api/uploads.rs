//! Input files.

use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use tokio::task::block_in_place;
use utoipa::IntoParams;

use super::bodies::{announced_bytes, receive};
use super::{Caller, Shared};
use crate::error::{Kind, Result};
use crate::files::{self, TenantFiles};
use crate::stamp::{now_ms, random_id};
use crate::store::{Upload, over_quota};

#[derive(Deserialize, IntoParams)]
pub struct Naming {
    /// The file's name. Its extension tells the format and the compression.
    name: String,
}

/// Upload a file, as the body. It stays until it is deleted
#[utoipa::path(post, path = "/api/uploads", params(Naming), responses((status = CREATED, body = Upload)),
    request_body(content_type = "application/octet-stream"))]
pub async fn add_upload(
    State(service): Shared,
    Extension(tenant): Caller,
    Query(Naming { name }): Query<Naming>,
    request: Request,
) -> Result<(StatusCode, Json<Upload>)> {
    if !(1..=200).contains(&name.len()) || name.starts_with('.') || name.contains(|c: char| c == '/' || c.is_control())
    {
        return Err(Kind::BadRequest.because("a file's name has 1 to 200 bytes, no / and no leading dot"));
    }
    if announced_bytes(request.headers()) > service.store.room(&tenant)? {
        return Err(over_quota(&tenant));
    }
    let files = TenantFiles::of(&service.config.data, &tenant);
    let scratch = files.scratch()?;
    let draft = scratch.path().join("upload");
    let received = receive(&service, &tenant, request.into_body().into_data_stream(), &draft).await?;
    let upload = Upload { id: random_id(), name, bytes: received.bytes, created_ms: now_ms() };
    let path = files.upload(&upload.id);
    block_in_place(|| files::place(&draft, &path))?;
    service.store.add_upload(&tenant, &upload).inspect_err(|_| drop(files::remove(&path)))?;
    Ok((StatusCode::CREATED, Json(upload)))
}

/// List your uploads, the newest first
#[utoipa::path(get, path = "/api/uploads", responses((status = OK, body = Vec<Upload>)))]
pub async fn list_uploads(State(service): Shared, Extension(tenant): Caller) -> Result<Json<Vec<Upload>>> {
    service.store.uploads(&tenant).map(Json)
}

/// Delete an upload
#[utoipa::path(delete, path = "/api/uploads/{upload}", responses((status = NO_CONTENT)))]
pub async fn delete_upload(
    State(service): Shared,
    Extension(tenant): Caller,
    Path(upload): Path<String>,
) -> Result<StatusCode> {
    service.store.delete_upload(&tenant, &upload)?;
    block_in_place(|| files::remove(&TenantFiles::of(&service.config.data, &tenant).upload(&upload)))?;
    Ok(StatusCode::NO_CONTENT)
}
