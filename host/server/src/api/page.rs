//! The web page, which is part of the binary.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($kind:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/", $name), concat!($kind, "; charset=utf-8"), include_str!(concat!("../../page/", $name))),)*)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "text/html": "index.html";
    "text/css": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript": "api.js" "app.js" "chart.js" "dataset.js" "dom.js" "imports.js" "preview.js" "source.js";
};

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, kind, content)| {
        router
            .route(if path == "/index.html" { "/" } else { path }, get(async move || ([(CONTENT_TYPE, kind)], content)))
    })
}
