//! The routes. Each is declared once, for the router and for `/openapi.json`.

mod bodies;
mod datasets;
mod gate;
mod imports;
mod metrics;
mod page;
mod responses;
mod trials;
mod uploads;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::get;
use axum::{Extension, Json, Router, middleware};
use gate::Gate;
use serde::Serialize;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::error::{Kind, Result};
use crate::queue::Queue;
use crate::{Config, Store, Tenant};

/// What the routes share.
struct Service {
    config: Arc<Config>,
    store: Arc<Store>,
    queue: Arc<Queue>,
    gate: Gate,
}

type Shared = State<Arc<Service>>;
/// The gate has put it there.
type Caller = Extension<Tenant>;

#[derive(OpenApi)]
#[openapi(info(title = "hbulk"), security(("token" = [])), components(schemas(responses::Failure)))]
struct Description;

pub fn router(config: Arc<Config>, store: Arc<Store>, queue: Arc<Queue>) -> Router {
    let gate = Gate::new(&config);
    let service = Arc::new(Service { config, store, queue, gate });
    let (api, description) = OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(tenant))
        .routes(routes!(datasets::list_datasets))
        .routes(routes!(datasets::get_dataset, datasets::delete_dataset))
        .routes(routes!(datasets::get_version))
        .routes(routes!(datasets::get_mapper))
        .routes(routes!(datasets::choose_version))
        .routes(routes!(trials::add_version))
        .routes(routes!(trials::preview))
        .routes(routes!(uploads::list_uploads, uploads::add_upload))
        .routes(routes!(uploads::delete_upload))
        .routes(routes!(imports::start_import))
        .routes(routes!(imports::list_imports))
        .routes(routes!(imports::get_import, imports::delete_import))
        .routes(routes!(imports::cancel_import))
        .routes(routes!(imports::resume_import))
        .routes(routes!(imports::get_log))
        .routes(routes!(imports::list_rejects))
        .routes(routes!(imports::get_rejects))
        .split_for_parts();
    let description = Json(completed(description));
    api.merge(page::router())
        .route("/openapi.json", get(async || description))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics::metrics))
        .fallback(async || Kind::NotFound.because("there is no such route; /openapi.json lists them"))
        // The gate and the routes that take files have their own limits.
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(service.clone(), gate::guard))
        .with_state(service)
}

fn completed(mut description: utoipa::openapi::OpenApi) -> utoipa::openapi::OpenApi {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", scheme);
    let body = ContentBuilder::new().schema(Some(Ref::from_schema_name("Failure"))).build();
    let failure =
        ResponseBuilder::new().description("It was refused, or failed.").content("application/json", body).build();
    for path in description.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), failure.clone().into());
            operation.tags = None;
        }
    }
    description
}

async fn health(State(service): Shared) -> Result<&'static str> {
    service.store.caller("").map(|_| "ok\n")
}

#[derive(Serialize, ToSchema)]
struct Account {
    name: String,
    namespace: String,
    /// The prefixes below which you may read.
    inputs: Vec<String>,
    /// How many imports may run at once.
    jobs: u32,
    /// Both are for each import.
    memory_bytes: u64,
    seconds: u64,
    /// The quota, and how much of it is in use.
    stored_bytes: u64,
    used_bytes: u64,
}

/// Who you are, and your quotas
#[utoipa::path(get, path = "/api/tenant", responses((status = OK, body = Account)))]
async fn tenant(State(service): Shared, Extension(tenant): Caller) -> Result<Json<Account>> {
    let used_bytes = service.store.stored_bytes(&tenant)?;
    let Tenant { name, namespace, inputs, jobs, memory_bytes, seconds, stored_bytes, .. } = tenant;
    Ok(Json(Account { name, namespace, inputs, jobs, memory_bytes, seconds, stored_bytes, used_bytes }))
}
