//! The service's spans and metrics. What is not exported is not recorded.

use std::sync::Arc;

use opentelemetry::{
    Context, KeyValue,
    metrics::{Counter, Histogram, Meter},
    trace::{Span, Status, TraceContextExt, Tracer},
};
use opentelemetry_sdk::trace::SdkTracer;

use crate::service::Service;

const SECONDS: [f64; 14] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];

pub(crate) struct Instruments {
    pub tracer: Option<SdkTracer>,
    pub metrics: Option<Metrics>,
}

pub(crate) struct Metrics {
    meter: Meter,
    pub requests: Histogram<f64>,
    calls: Counter<u64>,
}

impl Instruments {
    pub(super) fn new(tracer: Option<SdkTracer>, meter: Option<Meter>) -> Self {
        let metrics = meter.map(|meter| Metrics {
            requests: meter
                .f64_histogram("http.server.request.duration")
                .with_description("Time to answer a request")
                .with_unit("s")
                .with_boundaries(SECONDS.into())
                .build(),
            calls: meter.u64_counter("mockyard.tool.calls").with_description("Tool calls answered").build(),
            meter,
        });
        Self { tracer, metrics }
    }

    /// Names the tool on the request's span. `answer` is the call's `seq`, and whether the agent got an error.
    pub fn call(&self, workspace_id: &str, tool: &str, answer: Option<(u64, bool)>) {
        let workspace = || KeyValue::new("mockyard.workspace.id", workspace_id.to_owned());
        if let Some((metrics, (_, is_error))) = self.metrics.as_ref().zip(answer) {
            let outcome = KeyValue::new("mockyard.call.outcome", if is_error { "error" } else { "result" });
            metrics.calls.add(1, &[workspace(), outcome]);
        }
        Context::map_current(|request| {
            if request.span().is_recording() {
                let seq = answer.map(|(seq, _)| KeyValue::new("mockyard.call.seq", seq as i64));
                let about = [KeyValue::new("gen_ai.tool.name", tool.to_owned()), workspace()];
                request.span().set_attributes(about.into_iter().chain(seq));
            }
        });
    }

    /// Call what it returns when the handler has ended, with whether it failed.
    pub fn handler(&self, function: &str) -> impl FnOnce(bool) + use<> {
        let is_traced = |_: &&SdkTracer| Context::map_current(|request| request.span().is_recording());
        let span = self
            .tracer
            .as_ref()
            .filter(is_traced)
            .map(|tracer| Box::new(tracer.start(["handler", function].join(" "))));
        move |has_failed| {
            if let Some(mut span) = span.filter(|_| has_failed) {
                span.set_attribute(KeyValue::new("error.type", "handler_failed"));
                span.set_status(Status::error(""));
            }
        }
    }
}

/// Adds the gauges, which are read when metrics are collected.
pub(crate) fn watch(service: &Arc<Service>) {
    let Some(Metrics { meter, .. }) = &service.instruments.metrics else { return };
    let gauge = |name: &'static str, unit: &'static str, about: &'static str, read: fn(&Service) -> usize| {
        let service = Arc::downgrade(service);
        let gauge = meter.u64_observable_gauge(name).with_unit(unit).with_description(about);
        gauge
            .with_callback(move |gauge| service.upgrade().iter().for_each(|live| gauge.observe(read(live) as u64, &[])))
            .build();
    };
    gauge("mockyard.requests.active", "", "Requests under way", |service| service.capacity.used());
    gauge("mockyard.connections.open", "", "Clients' connections", |service| service.connections.open());
    gauge("mockyard.workers.running", "", "Handler workers", |service| service.workers.count());
    gauge("mockyard.sessions.cached", "", "Sessions in memory", |service| service.sessions.cached().0);
    gauge("mockyard.sessions.cache.size", "By", "Their estimated size", |service| service.sessions.cached().1);
}
