use std::{io::IsTerminal, path::PathBuf};

use mockyard_client::variable;
use mockyard_server::{Server, Settings, ops::oidc::OidcSettings};
use mockyard_spec::failure::Failure;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::output::Output;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7700";

#[derive(clap::Args)]
pub struct StoreOptions {
    /// Where SQLite and the caches live
    #[arg(long, global = true, env = "MOCKYARD_DATA_DIR", default_value = "mockyard-data", value_name = "DIR")]
    data_dir: PathBuf,
    /// Use PostgreSQL in place of SQLite
    #[arg(long, global = true, env = "MOCKYARD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// What URLs in replies and links start with [default: the request's own host]
    #[arg(long, global = true, env = "MOCKYARD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// The most live sessions in a workspace that has no quota of its own [default: 10,000; none for the first]
    #[arg(long, global = true, env = "MOCKYARD_MAX_SESSIONS", value_name = "N")]
    max_sessions: Option<u64>,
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
    /// Let anyone make an account and a workspace
    #[arg(long, env = "MOCKYARD_OPEN_SIGN_UP", value_parser = clap::builder::BoolishValueParser::new())]
    open_sign_up: bool,
    /// Offer sign-in through this OpenID Connect provider; MOCKYARD_OIDC_CLIENT_SECRET has the secret
    #[arg(long, env = "MOCKYARD_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer: Option<String>,
    #[arg(long, env = "MOCKYARD_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
}

/// A variable that is set but empty counts as unset.
fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn bootstrap_token() -> Option<String> {
    variable("MOCKYARD_BOOTSTRAP_TOKEN")
}

impl StoreOptions {
    pub fn settings(self, listen: String) -> Settings {
        Settings {
            database_url: given(self.database_url),
            public_url: given(self.public_url),
            max_sessions: self.max_sessions,
            ..Settings::embedded(listen, self.data_dir)
        }
    }
}

pub async fn run(options: Options, output: &Output) -> Result<(), Failure> {
    let settings =
        Settings {
            redis_url: given(options.redis_url),
            open_sign_up: options.open_sign_up,
            oidc: given(options.oidc_issuer).zip(given(options.oidc_client_id)).map(|(issuer, client_id)| {
                OidcSettings { issuer, client_id, client_secret: variable("MOCKYARD_OIDC_CLIENT_SECRET") }
            }),
            bootstrap_token: bootstrap_token(),
            signing_key: variable("MOCKYARD_SIGNING_KEY"),
            ..options.store.settings(options.listen)
        };
    let public_url = settings.public_url.clone();
    let (stop, server) = (until_stopped()?, start(settings).await?);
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
    output.result(&json!({ "url": url, "token": server.new_token, "invitation_url": invitation }), &text);
    Ok(server.run(mockyard_web::pages(), stop).await.map_err(anyhow::Error::from)?)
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
