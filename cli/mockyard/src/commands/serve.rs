use std::{num::NonZeroU32, time::Duration};

use mockyard_client::variable;
use mockyard_server::{Bounds, Server, Settings, Telemetry, ops::oidc::OidcSettings};
use mockyard_spec::failure::Failure;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::store::{RetentionOptions, StoreOptions, amount, duration, given};
use crate::{logs, output::Output};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7700";

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, env = "MOCKYARD_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "ADDRESS")]
    listen: String,
    /// Let anyone make an account and a workspace
    #[arg(long, env = "MOCKYARD_OPEN_SIGN_UP", value_parser = clap::builder::BoolishValueParser::new())]
    open_sign_up: bool,
    /// Offer sign-in through this OpenID Connect provider; MOCKYARD_OIDC_CLIENT_SECRET has the secret
    #[arg(long, env = "MOCKYARD_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer: Option<String>,
    #[arg(long, env = "MOCKYARD_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Serve Prometheus metrics on this address, without a token
    #[arg(long, env = "MOCKYARD_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<String>,
    /// [default: text on a terminal, otherwise json]
    #[arg(long, env = "MOCKYARD_LOG_FORMAT", value_name = "FORMAT", ignore_case = true)]
    log_format: Option<logs::Format>,
    #[command(flatten)]
    bounds: BoundOptions,
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    retention: RetentionOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Bounds")]
struct BoundOptions {
    /// Requests under way, of which one workspace may have half [default: 4096]
    #[arg(long, env = "MOCKYARD_MAX_REQUESTS", value_name = "N")]
    max_requests: Option<NonZeroU32>,
    /// Clients' connections [default: 10000]
    #[arg(long, env = "MOCKYARD_MAX_CONNECTIONS", value_name = "N")]
    max_connections: Option<NonZeroU32>,
    /// Processes for handlers [default: 16 for each core, and at least 48]
    #[arg(long, env = "MOCKYARD_MAX_WORKERS", value_name = "N")]
    max_workers: Option<NonZeroU32>,
    /// Memory for sessions [default: 1GiB]
    #[arg(long, env = "MOCKYARD_CACHE_SIZE", value_name = "BYTES", value_parser = cache_size)]
    cache_size: Option<u64>,
    /// How long to go on serving after SIGTERM, with /readyz failing [default: 0s]
    #[arg(long, env = "MOCKYARD_SHUTDOWN_DELAY", value_name = "TIME", value_parser = duration)]
    shutdown_delay: Option<Duration>,
    /// How long then to wait for the requests under way [default: 30s]
    #[arg(long, env = "MOCKYARD_SHUTDOWN_TIMEOUT", value_name = "TIME", value_parser = duration)]
    shutdown_timeout: Option<Duration>,
}

fn cache_size(text: &str) -> Result<u64, &'static str> {
    Some(amount(text)?).filter(|bytes| *bytes >= 1 << 20).ok_or("give at least 1MiB")
}

impl From<BoundOptions> for Bounds {
    fn from(options: BoundOptions) -> Self {
        let usual = Self::default();
        Self {
            requests: options.max_requests.map_or(usual.requests, |most| most.get() as usize),
            connections: options.max_connections.map_or(usual.connections, |most| most.get() as usize),
            workers: options.max_workers.map(|most| most.get() as usize),
            cache_bytes: options.cache_size.map_or(usual.cache_bytes, |bytes| bytes as usize),
            shutdown_delay: options.shutdown_delay.unwrap_or(usual.shutdown_delay),
            shutdown_timeout: options.shutdown_timeout.unwrap_or(usual.shutdown_timeout),
        }
    }
}

pub fn bootstrap_token() -> Option<String> {
    variable("MOCKYARD_BOOTSTRAP_TOKEN")
}

pub async fn run(options: Options, output: &Output) -> Result<(), Failure> {
    let _logs = logs::start(options.log_format, "info");
    let metrics_listen = given(options.metrics_listen);
    let settings =
        Settings {
            listen: options.listen,
            bounds: options.bounds.into(),
            retention: options.retention.into(),
            telemetry: Telemetry::of_service(metrics_listen.is_some())?,
            metrics_listen,
            open_sign_up: options.open_sign_up,
            oidc: given(options.oidc_issuer).zip(given(options.oidc_client_id)).map(|(issuer, client_id)| {
                OidcSettings { issuer, client_id, client_secret: variable("MOCKYARD_OIDC_CLIENT_SECRET") }
            }),
            bootstrap_token: bootstrap_token(),
            signing_key: variable("MOCKYARD_SIGNING_KEY"),
            ..options.store.settings()
        };
    let public_url = settings.public_url.clone();
    let (stop, server) = (until_stopped()?, Server::start(settings).await?);
    let url = format!("http://{}", server.address);
    let base = public_url.as_deref().unwrap_or(&url).trim_end_matches('/');
    let (mut text, invitation) =
        (format!("Listening on {url}"), server.invitation.as_ref().map(|path| format!("{base}{path}")));
    if let Some((token, invitation)) = server.new_token.as_ref().zip(invitation.as_ref()) {
        text += &format!(
            "\n\nThese are shown only this once. The first workspace's owner joins at:\n  {invitation}\n\
            Its first token:\n  export MOCKYARD_URL={base}\n  export MOCKYARD_TOKEN={token}"
        );
    }
    let metrics = server.metrics_address.map(|address| format!("http://{address}/metrics"));
    let greeting =
        json!({ "url": url, "token": server.new_token, "invitation_url": invitation, "metrics_url": metrics });
    output.result(&greeting, &text);
    server.run(mockyard_web::pages(), stop).await;
    Ok(())
}

/// Ends at Ctrl-C or SIGTERM. A second one ends the process without waiting for requests.
pub fn until_stopped() -> anyhow::Result<impl Future<Output = ()> + use<>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        tokio::spawn(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            std::process::exit(130);
        });
    })
}
