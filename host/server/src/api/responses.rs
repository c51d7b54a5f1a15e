//! Failures and downloads as HTTP responses.

use std::path::Path;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tokio_util::io::ReaderStream;
use utoipa::ToSchema;

use crate::error::{Kind, Problem, Result};

#[derive(Serialize, ToSchema)]
pub struct Failure {
    error: Problem,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, header) = match self.kind {
            Kind::BadRequest => (StatusCode::BAD_REQUEST, None),
            Kind::Unauthorized => (StatusCode::UNAUTHORIZED, Some([(WWW_AUTHENTICATE, "Bearer")])),
            Kind::Forbidden => (StatusCode::FORBIDDEN, None),
            Kind::NotFound => (StatusCode::NOT_FOUND, None),
            Kind::Conflict => (StatusCode::CONFLICT, None),
            Kind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            Kind::TooMany => (StatusCode::TOO_MANY_REQUESTS, Some([(RETRY_AFTER, "1")])),
            Kind::Cluster => (StatusCode::BAD_GATEWAY, None),
            Kind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
            _ => (StatusCode::UNPROCESSABLE_ENTITY, None),
        };
        (status, header, Json(Failure { error: self })).into_response()
    }
}

/// axum's own refusals are plain text.
pub async fn as_json_if_refused(response: Response) -> Response {
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|value| value == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = to_bytes(body, 4096).await.ok().filter(|text| !text.is_empty());
    let error =
        Kind::BadRequest.because(text.map_or(head.status.to_string(), |text| String::from_utf8_lossy(&text).into()));
    head.headers.remove(CONTENT_LENGTH);
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    (head, Json(Failure { error })).into_response()
}

/// No browser shows it as a page. The file's name is one that hbulk chose.
pub async fn download(path: &Path) -> Result<Response> {
    let file = tokio::fs::File::open(path).await?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
        (CONTENT_LENGTH, file.metadata().await?.len().to_string()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, 64 << 10))).into_response())
}
