use std::{io::IsTerminal, path::PathBuf};

use mockyard_server::{Server, Settings};
use mockyard_spec::failure::Failure;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::output::Output;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7700";

#[derive(clap::Args)]
pub struct StoreOptions {
    /// Where SQLite and the caches live
    #[arg(long, env = "MOCKYARD_DATA_DIR", default_value = "mockyard-data", value_name = "DIR")]
    data_dir: PathBuf,
    /// Use PostgreSQL in place of SQLite
    #[arg(long, env = "MOCKYARD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, env = "MOCKYARD_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "ADDRESS")]
    listen: String,
    #[command(flatten)]
    store: StoreOptions,
    /// Keep sessions in Redis, not in the database
    #[arg(long, env = "MOCKYARD_REDIS_URL", hide_env_values = true, value_name = "URL")]
    redis_url: Option<String>,
    /// What URLs in replies start with [default: the request's own host]
    #[arg(long, env = "MOCKYARD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// The most live sessions in one workspace [default: no limit]
    #[arg(long, env = "MOCKYARD_MAX_SESSIONS", value_name = "N")]
    max_sessions: Option<u64>,
}

/// A variable that is set but empty counts as unset.
fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn bootstrap_token() -> Option<String> {
    given(std::env::var("MOCKYARD_BOOTSTRAP_TOKEN").ok())
}

impl StoreOptions {
    pub fn settings(self, listen: String) -> Settings {
        Settings { database_url: given(self.database_url), ..Settings::embedded(listen, self.data_dir) }
    }
}

pub async fn run(options: Options, output: &Output) -> Result<(), Failure> {
    let settings = Settings {
        redis_url: given(options.redis_url),
        public_url: given(options.public_url),
        max_sessions: options.max_sessions,
        bootstrap_token: bootstrap_token(),
        signing_key: given(std::env::var("MOCKYARD_SIGNING_KEY").ok()),
        ..options.store.settings(options.listen)
    };
    let (stop, server) = (until_stopped()?, start(settings).await?);
    let url = format!("http://{}", server.address);
    let mut text = format!("Listening on {url}");
    if let Some(token) = &server.new_token {
        text += &format!(
            "\n\nThe first workspace's token is shown only this once:\n  export MOCKYARD_URL={url}\n  export MOCKYARD_TOKEN={token}"
        );
    }
    output.result(&json!({ "url": url, "token": server.new_token }), &text);
    Ok(server.run(stop).await.map_err(anyhow::Error::from)?)
}

pub async fn start(settings: Settings) -> anyhow::Result<Server> {
    let filter =
        EnvFilter::try_from_env("MOCKYARD_LOG").unwrap_or_else(|_| EnvFilter::new("warn,rmcp=error,sqlx=error"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
    Server::start(settings).await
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
