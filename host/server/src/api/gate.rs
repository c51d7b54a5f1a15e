//! What every request passes: the token, the tenant's share of the service, and the log.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::responses::as_json_if_refused;
use super::{Service, Shared};
use crate::error::{Kind, Result, internal};
use crate::store::Caller;
use crate::sync::lock;
use crate::{Config, Tenant};

/// A burst may take this many seconds of the rate.
const BURST_SECONDS: f64 = 4.0;
const MAX_OPEN_REQUESTS: usize = 32;
const HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub struct Gate {
    rate: f64,
    /// By tenant. Requests with no valid token share one, so they use up no tenant's.
    shares: Mutex<HashMap<Option<String>, Arc<Share>>>,
    /// Of checks and previews. It serves in order of arrival, and each tenant has one place in its line.
    trials: Arc<Semaphore>,
    /// By route and status: how many, and their seconds.
    pub(super) served: Mutex<BTreeMap<(String, u16), (u64, f64)>>,
}

pub struct Share {
    /// How many requests it may make, as of when.
    allowance: Mutex<(f64, Instant)>,
    requests: Arc<Semaphore>,
    turn: Arc<Semaphore>,
    /// Of files that are still arriving.
    pub arriving_bytes: AtomicU64,
}

impl Gate {
    pub fn new(config: &Config) -> Gate {
        let trials = Arc::new(Semaphore::new(config.workers.get().max(2)));
        Gate { rate: config.rate.get().into(), shares: Mutex::default(), trials, served: Mutex::default() }
    }

    pub fn share(&self, tenant: Option<&Tenant>) -> Arc<Share> {
        let fresh = || Share {
            allowance: Mutex::new((self.rate * BURST_SECONDS, Instant::now())),
            requests: Arc::new(Semaphore::new(MAX_OPEN_REQUESTS)),
            turn: Arc::new(Semaphore::new(1)),
            arriving_bytes: AtomicU64::new(0),
        };
        lock(&self.shares).entry(tenant.map(|tenant| tenant.name.clone())).or_insert_with(|| Arc::new(fresh())).clone()
    }

    /// A tenant does one of these at a time: send a version and have it checked, preview, or delete a dataset.
    pub async fn own_turn(&self, tenant: &Tenant) -> Result<OwnedSemaphorePermit> {
        self.share(Some(tenant)).turn.clone().acquire_owned().await.map_err(internal)
    }

    /// For a tenant that has its own turn.
    pub async fn turn_for_trial(&self) -> Result<OwnedSemaphorePermit> {
        self.trials.clone().acquire_owned().await.map_err(internal)
    }

    fn admit(&self, tenant: Option<&Tenant>) -> Result<OwnedSemaphorePermit> {
        let share = self.share(tenant);
        let now = Instant::now();
        let rate = self.rate;
        let (allowed, since) = &mut *lock(&share.allowance);
        *allowed = (*allowed + rate * now.duration_since(*since).as_secs_f64()).min(rate * BURST_SECONDS);
        *since = now.max(*since);
        if *allowed < 1.0 {
            return Err(Kind::TooMany.because(format!("more than {rate} requests a second: slow down")));
        }
        *allowed -= 1.0;
        let crowded =
            |_| Kind::TooMany.because(format!("more than {MAX_OPEN_REQUESTS} requests at once: wait for some"));
        share.requests.clone().try_acquire_owned().map_err(crowded)
    }
}

pub async fn guard(State(service): Shared, request: Request, next: Next) -> Response {
    // The pattern, never the path or the query, where someone might have put a token.
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let method = ["GET", "PUT", "POST", "DELETE", "HEAD"]
        .into_iter()
        .find(|known| request.method() == *known)
        .unwrap_or("other");
    let start = Instant::now();
    let mut tenant = None;
    let response = as_json_if_refused(authorized(&service, request, next, &mut tenant).await.into_response()).await;
    let status = response.status().as_u16();
    let seconds = start.elapsed().as_secs_f64();
    tracing::info!(method, route, status, tenant, seconds, "request");
    let mut served = lock(&service.gate.served);
    let (count, total) = served.entry((route, status)).or_default();
    (*count, *total) = (*count + 1, *total + seconds);
    (HEADERS, response).into_response()
}

async fn authorized(
    service: &Service,
    mut request: Request,
    next: Next,
    name: &mut Option<String>,
) -> Result<Response> {
    let is_api = request.uri().path().starts_with("/api/");
    let is_metrics = request.uri().path() == "/metrics";
    if !is_api && !is_metrics {
        return Ok(next.run(request).await);
    }
    let credentials = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    match token.map_or(Ok(Caller::Unknown), |token| service.store.caller(token))? {
        Caller::Tenant(tenant) => {
            *name = Some(tenant.name.clone());
            let _open = service.gate.admit(Some(&tenant))?;
            if is_metrics {
                return Err(Kind::Forbidden.because("metrics need the operator's token"));
            }
            request.extensions_mut().insert(tenant);
            Ok(next.run(request).await)
        }
        Caller::Operator if is_metrics => Ok(next.run(request).await),
        Caller::Operator => Err(Kind::Forbidden.because("the operator's token is for /metrics alone")),
        Caller::Unknown => {
            drop(service.gate.admit(None)?);
            Err(Kind::Unauthorized.because("send a valid token, in the header Authorization: Bearer TOKEN"))
        }
    }
}
