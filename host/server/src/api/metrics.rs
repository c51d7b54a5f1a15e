//! Prometheus's text format. A tenant's name and a route hold nothing that a label must escape.

use axum::extract::State;

use super::Shared;
use crate::error::Result;
use crate::sync::lock;

pub async fn metrics(State(service): Shared) -> Result<String> {
    let store = &service.store;
    let served = lock(&service.gate.served).clone();
    let tenants = store.tenants()?.into_iter().map(|tenant| Ok((store.stored_bytes(&tenant)?, tenant)));
    let tenants = tenants.collect::<Result<Vec<_>>>()?;
    let imports = store.count_imports()?;
    let mut text = String::new();
    let mut family = |name: &str, kind: &str, help: &str, samples: &mut dyn Iterator<Item = (String, f64)>| {
        text += &format!("# HELP hbulk_{name} {help}\n# TYPE hbulk_{name} {kind}\n");
        samples.for_each(|(labels, value)| text += &format!("hbulk_{name}{labels} {value}\n"));
    };
    let by_tenant = |name: &str| format!("{{tenant=\"{name}\"}}");
    let by_route = |(route, status): &(String, u16)| format!("{{route=\"{route}\",status=\"{status}\"}}");

    let workers = (String::new(), service.config.workers.get() as f64);
    family("workers", "gauge", "How many imports can run at once.", &mut [workers].into_iter());
    let counts = &mut imports
        .iter()
        .map(|(tenant, state, count)| (format!("{{tenant=\"{tenant}\",state=\"{state}\"}}"), *count as f64));
    family("imports", "gauge", "Imports on record.", counts);
    let stored = &mut tenants.iter().map(|(bytes, tenant)| (by_tenant(&tenant.name), *bytes as f64));
    family("stored_bytes", "gauge", "What a tenant stores.", stored);
    let quotas = &mut tenants.iter().map(|(_, tenant)| (by_tenant(&tenant.name), tenant.stored_bytes as f64));
    family("stored_quota_bytes", "gauge", "What a tenant may store.", quotas);
    let requests = &mut served.iter().map(|(key, (count, _))| (by_route(key), *count as f64));
    family("requests_total", "counter", "Requests answered.", requests);
    let seconds = &mut served.iter().map(|(key, (_, seconds))| (by_route(key), *seconds));
    family("request_seconds_total", "counter", "Time taken to answer them.", seconds);
    Ok(text)
}
