//! OpenTelemetry's providers, set up from the standard variables.

mod instruments;

use std::{collections::HashMap, time::Duration};

use axum::http::{HeaderMap, HeaderValue};
use opentelemetry::{
    Context, KeyValue, global, metrics::MeterProvider, propagation::TextMapPropagator, trace::TracerProvider,
};
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    propagation::TraceContextPropagator,
    trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider},
};
use prometheus::{Registry, TextEncoder};

pub(crate) use self::instruments::{Instruments, watch};

const NAME: &str = "mockyard";
/// Half a second of a replica's spans at full speed. The default would drop some at each export.
const QUEUED_SPANS: usize = 32_768;
const LAST_EXPORT: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
    prometheus: Registry,
}

/// In the current [`Context`] while a request is worked on.
pub struct RequestId(Option<HeaderValue>);

impl RequestId {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        Self(headers.get("x-request-id").cloned())
    }

    pub fn as_str(&self) -> &str {
        let text = self.0.as_ref().and_then(|id| id.to_str().ok()).unwrap_or_default();
        &text[..text.len().min(128)]
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `signal` is `TRACES` or `METRICS`.
fn is_exported(signal: &str) -> anyhow::Result<bool> {
    let otlp = |key: &str| {
        variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{key}"))
            .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{key}")))
    };
    let is = |name: &str, value: &str| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    if otlp("ENDPOINT").is_none() || is("OTEL_SDK_DISABLED", "true") || is(&format!("OTEL_{signal}_EXPORTER"), "none") {
        return Ok(false);
    }
    match otlp("PROTOCOL") {
        Some(other) if other != "http/protobuf" => {
            anyhow::bail!("OTEL_EXPORTER_OTLP_PROTOCOL is {other}; use http/protobuf, whose port is usually 4318")
        }
        _ => Ok(true),
    }
}

fn resource() -> Resource {
    // Without an instance id, replicas would overwrite each other's series.
    let own = [
        ("service.name", NAME.to_owned()),
        ("service.version", env!("CARGO_PKG_VERSION").to_owned()),
        ("service.instance.id", crate::random_id("replica", 12)),
    ];
    let given = Resource::builder().build();
    let is_unset = |(key, _): &(&'static str, String)| {
        given.get(&(*key).into()).is_none_or(|value| value.as_str().starts_with("unknown_service"))
    };
    Resource::builder()
        .with_attributes(own.into_iter().filter(is_unset).map(|(key, value)| KeyValue::new(key, value)))
        .build()
}

impl Telemetry {
    /// For a run, whose spans come through the global provider.
    pub fn of_run() -> anyhow::Result<Self> {
        let telemetry = Self::traced(&resource())?;
        if let Some(provider) = &telemetry.traces {
            global::set_tracer_provider(provider.clone());
            global::set_text_map_propagator(TraceContextPropagator::new());
        }
        Ok(telemetry)
    }

    fn traced(resource: &Resource) -> anyhow::Result<Self> {
        if !is_exported("TRACES")? {
            return Ok(Self::default());
        }
        let mut batches = BatchConfigBuilder::default();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            batches = batches.with_max_queue_size(QUEUED_SPANS);
        }
        let processor = BatchSpanProcessor::builder(SpanExporter::builder().with_http().build()?);
        let processor = processor.with_batch_config(batches.build()).build();
        let traces = SdkTracerProvider::builder().with_resource(resource.clone()).with_span_processor(processor);
        Ok(Self { traces: Some(traces.build()), ..Self::default() })
    }

    pub fn of_service(is_scraped: bool) -> anyhow::Result<Self> {
        let (resource, is_pushed) = (resource(), is_exported("METRICS")?);
        let telemetry = Self::traced(&resource)?;
        let mut metrics = SdkMeterProvider::builder().with_resource(resource);
        if is_pushed {
            metrics = metrics.with_periodic_exporter(MetricExporter::builder().with_http().build()?);
        }
        if is_scraped {
            let reader = opentelemetry_prometheus::exporter().with_registry(telemetry.prometheus.clone());
            metrics = metrics.with_reader(reader.build()?);
        }
        Ok(Self { metrics: (is_pushed || is_scraped).then(|| metrics.build()), ..telemetry })
    }

    pub(crate) fn instruments(&self) -> Instruments {
        let meter = self.metrics.as_ref().map(|provider| provider.meter(NAME));
        Instruments::new(self.traces.as_ref().map(|provider| provider.tracer(NAME)), meter)
    }

    pub(crate) fn scrape(&self) -> crate::Result<String> {
        TextEncoder::new().encode_to_string(&self.prometheus.gather()).map_err(crate::Error::internal)
    }

    /// Sends what is left, unless the receiver is too slow.
    pub async fn finish(self) -> anyhow::Result<()> {
        let (sent, outcome) = tokio::sync::oneshot::channel();
        // A thread of its own, as the runtime would wait for one of its pool.
        std::thread::spawn(move || {
            let traces = self.traces.as_ref().map_or(Ok(()), SdkTracerProvider::force_flush);
            sent.send(traces.and(self.metrics.as_ref().map_or(Ok(()), SdkMeterProvider::force_flush))).ok();
        });
        let late = |_| anyhow::anyhow!("the receiver did not answer");
        Ok(tokio::time::timeout(LAST_EXPORT, outcome).await.map_err(late)???)
    }
}

/// The trace that a caller's headers name, if they do.
pub(crate) fn continued(parent: Option<&str>, state: Option<&str>) -> Context {
    let Some(parent) = parent else { return Context::new() };
    let headers = [("traceparent", parent), ("tracestate", state.unwrap_or_default())];
    let headers = HashMap::from(headers.map(|(name, value)| (name.to_owned(), value.to_owned())));
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}
