use std::process::ExitCode;

use mockyard_client::Client;
use mockyard_spec::{
    api::Environment,
    failure::{Exit, Failure},
    wire::{self, CallReply, OpenSession, OpenedSession},
    words,
};
use reqwest::Method;
use serde::de::IgnoredAny;

use crate::{backend::Backend, output::Output};

#[derive(clap::Args)]
pub struct Options {
    tool: String,
    /// The arguments, as a JSON object
    #[arg(default_value = "{}")]
    args_json: String,
    /// Use this session, made on first use [default: the token's own, which starts afresh after a deploy]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Start the session afresh from this scenario
    #[arg(long, value_name = "ID")]
    scenario: Option<String>,
    /// Put the session back to its start first
    #[arg(long, conflicts_with = "scenario")]
    reset: bool,
    #[command(flatten)]
    backend: Backend,
}

pub async fn run(options: Options, output: &mut Output) -> Result<ExitCode, Failure> {
    if let Err(cause) = serde_json::from_str::<IgnoredAny>(&options.args_json) {
        let hint = format!("quote them for the shell: mockyard call {} '{{\"name\": \"value\"}}'", options.tool);
        return Err(Failure::usage(format!("the arguments are not valid JSON: {cause}")).hint(hint));
    }
    if let Some(id) = options.session.as_ref().filter(|id| !words::is_identifier(id)) {
        return Err(Failure::usage(format!("`{id}` cannot be a session's id")).hint(words::IDENTIFIER_RULE));
    }
    let (client, Environment { env_id, .. }) = options.backend.connect(output).await?;
    let session = prepare_session(&client, &env_id, &options).await?;

    let request =
        client.request(Method::POST, &["mock", &env_id, "tools", &options.tool]).header(wire::SESSION_HEADER, &session);
    let reply: CallReply = client.fetch(request.body(options.args_json)).await?;
    output.result(&reply, &reply.result.as_ref().map_or_default(|result| format!("{:#}", result.parse())));
    if options.scenario.is_some() && options.session.is_none() {
        output.note(format_args!("Go on with `--session {session}`."));
    }
    let Some(error) = reply.error else { return Ok(ExitCode::SUCCESS) };
    output.note(format_args!("{}: {}", error.code, error.message));
    Ok(Exit::FellShort.into())
}

async fn prepare_session(client: &Client, env_id: &str, options: &Options) -> Result<String, Failure> {
    let id = options.session.as_deref().unwrap_or(wire::DEFAULT_SESSION);
    if options.reset {
        client.send_if_found(client.request(Method::POST, &["mock", env_id, "sessions", id, "reset"])).await?;
    }
    if options.scenario.is_none() {
        return Ok(id.to_owned());
    }
    let request =
        OpenSession { id: options.session.clone(), scenario: options.scenario.clone(), ..OpenSession::default() };
    let open = async || client.post::<OpenedSession>(&["mock", env_id, "sessions"], &request).await;
    match open().await {
        // Only now that the scenario is known to be sound is the old session given up.
        Err(failure) if failure.is("session_exists") => {
            client.send_if_found(client.request(Method::DELETE, &["mock", env_id, "sessions", id])).await?;
            Ok(open().await?.id)
        }
        opened => Ok(opened?.id),
    }
}
