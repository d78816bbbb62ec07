use std::{
    io::{IsTerminal, stdin},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::Context;
use mockyard_client::{Client, Login, variable};
use mockyard_spec::{
    failure::{Exit, Failure},
    team::{Identity, login_code},
};
use reqwest::Method;
use serde_json::json;

use crate::output::Output;

const PATIENCE: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub struct Options {
    /// The service [default: MOCKYARD_URL, or the last login's]
    url: Option<String>,
    /// Read a token from standard input, in place of using the browser
    #[arg(long)]
    with_token: bool,
    /// Only print the page to open
    #[arg(long)]
    no_browser: bool,
}

async fn identity(client: &Client) -> Result<Identity, Failure> {
    client.get(&["api", "v1", "workspace"]).await
}

fn describe(client: &Client, identity: &Identity) -> String {
    let Identity { workspace, workspace_id, name, role, .. } = identity;
    let only = identity.env_id.as_ref().map_or_default(|env_id| format!(", only for {env_id}"));
    format!("{name}: {role} of {workspace} ({workspace_id}){only}\n{}/w/{workspace_id}", client.service())
}

pub async fn run(options: Options, output: &Output) -> Result<(), Failure> {
    let url = options.url.or(variable("MOCKYARD_URL")).or_else(|| Some(Login::read().ok()??.url));
    let url = url.ok_or_else(|| Failure::usage("name the service: `mockyard login URL`"))?;
    let token = if options.with_token { read_token(output)? } else { mockyard_server::new_token() };
    let client = Client::new(&url, token.clone())?;
    let identity = match options.with_token {
        true => identity(&client).await.map_err(|failure| failure.hint("check the token, and the service's URL"))?,
        false => approval(&client, &mockyard_server::hash(&token), !options.no_browser, output).await?,
    };
    let path = Login { url: client.service(), token }.save()?;
    output.note(format_args!("Saved in {}.", path.display()));
    if variable("MOCKYARD_TOKEN").is_some() {
        output.note("warning: MOCKYARD_TOKEN is set, and is used in its place");
    }
    output.result(&identity, &describe(&client, &identity));
    Ok(())
}

fn read_token(output: &Output) -> Result<String, Failure> {
    if stdin().is_terminal() {
        output.note("Paste the token:");
    }
    let mut line = String::new();
    stdin().read_line(&mut line).context("cannot read standard input")?;
    Some(line.trim().to_owned())
        .filter(|token| !token.is_empty())
        .ok_or_else(|| Failure::usage("no token was given on standard input"))
}

/// The token is made here, and starts to work once someone approves its hash.
async fn approval(client: &Client, hash: &str, opens_browser: bool, output: &Output) -> Result<Identity, Failure> {
    let (page, started) = (format!("{}/authorize?hash={hash}", client.service()), Instant::now());
    client.send(client.request(Method::GET, &["healthz"])).await?;
    output.note(format_args!("Open this page, and check that it shows the code {}:\n  {page}", login_code(hash)));
    if opens_browser && stdin().is_terminal() {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        // Without one, the printed address serves.
        Command::new(opener).arg(&page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
    }
    while started.elapsed() < PATIENCE {
        match identity(client).await {
            Err(failure) if failure.is("unauthorized") => tokio::time::sleep(Duration::from_secs(1)).await,
            answered => return answered,
        }
    }
    Err(Failure::new(Exit::NotMeasured, "not_approved", "nobody approved the login within 10 minutes"))
}

pub async fn whoami(output: &Output) -> Result<(), Failure> {
    let client = Client::required()?;
    let identity = identity(&client).await?;
    output.result(&identity, &describe(&client, &identity));
    Ok(())
}

/// A token that the browser approved is revoked too. A pasted one may be in use elsewhere.
pub async fn logout(output: &Output) -> Result<(), Failure> {
    let login = Login::read()?.ok_or_else(|| Failure::usage("there is no saved login"))?;
    let (code, client) = (login_code(&mockyard_server::hash(&login.token)), Client::new(&login.url, login.token)?);
    Login::forget()?;
    let is_revoked = match identity(&client).await {
        Ok(own) if own.name.contains(&code) => {
            client.send(client.request(Method::DELETE, &["api", "v1", "tokens", &own.token_id])).await.is_ok()
        }
        _ => false,
    };
    let text =
        if is_revoked { "Logged out, and its token is revoked." } else { "Logged out. Its token was not revoked." };
    output.result(&json!({ "revoked": is_revoked }), text);
    Ok(())
}
