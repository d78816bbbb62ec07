//! The service's log lines, on standard error.

use std::{
    fmt,
    io::{IsTerminal, stderr},
};

use mockyard_server::RequestId;
use mockyard_spec::json::Object;
use opentelemetry::{Context, trace::TraceContextExt};
use serde_json::Value;
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    EnvFilter,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Text,
}

/// `level` is that of Mockyard's own lines, unless `MOCKYARD_LOG` says otherwise.
/// A reader that stalls costs lines, and holds up no request. The last ones are written when the guard is dropped.
pub fn start(format: Option<Format>, level: &str) -> WorkerGuard {
    let wanted = mockyard_client::variable("MOCKYARD_LOG").unwrap_or_else(|| format!("mockyard={level}"));
    let format = format.unwrap_or(if stderr().is_terminal() { Format::Text } else { Format::Json });
    // The MCP library's lines quote whole messages.
    let filter = EnvFilter::new(format!("warn,rmcp=off,sqlx=error,{wanted}"));
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(16_384).finish(stderr());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(writer).event_format(format).init();
    guard
}

#[derive(Default)]
struct Fields(Object);

impl Fields {
    fn add(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field.name(), value);
    }
}

/// The ids come from the request's context and not from a `tracing` span, which every call would pay for.
impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Format {
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let (time, about, request) = (format!("{:.3}", jiff::Timestamp::now()), event.metadata(), Context::current());
        let mut fields = Fields::default();
        match self {
            Self::Json => [("timestamp", time.as_str()), ("level", about.level().as_str()), ("target", about.target())]
                .into_iter()
                .for_each(|(name, value)| fields.add(name, value)),
            Self::Text => write!(line, "{time} {:5}", about.level())?,
        }
        request.get::<RequestId>().into_iter().for_each(|id| fields.add("request_id", id.as_str()));
        if request.span().span_context().is_sampled() {
            fields.add("trace_id", request.span().span_context().trace_id().to_string());
        }
        event.record(&mut fields);
        match self {
            Self::Json => write!(line, "{}", Value::Object(fields.0))?,
            Self::Text => {
                write!(line, " {}", fields.0.shift_remove("message").unwrap_or_default().as_str().unwrap_or_default())?;
                fields.0.iter().try_for_each(|(name, value)| write!(line, " {name}={value}"))?;
            }
        }
        writeln!(line)
    }
}
