use itertools::Itertools;
use mockyard_client::Client;
use mockyard_spec::{
    failure::Failure,
    team::{ApiToken, NewToken, Role},
};
use reqwest::Method;
use serde_json::json;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and show it once
    Create {
        name: String,
        /// viewer, runner, editor or owner
        #[arg(long, default_value = "runner")]
        role: Role,
        /// Confine it to this environment
        #[arg(long, value_name = "ENV_ID")]
        env_id: Option<String>,
        /// A span such as 30d, or never
        #[arg(long, value_name = "SPAN", default_value = "90d")]
        expires_in: String,
    },
    /// List the workspace's tokens
    List,
    /// Revoke a token, and the tokens of the sessions that it opened
    Revoke {
        /// Its id, or its name
        token: String,
    },
}

pub async fn run(command: Command, output: &Output) -> Result<(), Failure> {
    let client = Client::required()?;
    match command {
        Command::Create { name, role, env_id, expires_in } => {
            let made: ApiToken = client
                .post(&["api", "v1", "tokens"], &NewToken { name, role, env_id, expires_in: Some(expires_in) })
                .await?;
            output.note(format_args!("Made {}. It is shown only this once:", made.token_id));
            output.result(&made, made.token.as_deref().unwrap_or_default());
        }
        Command::List => {
            let tokens: Vec<ApiToken> = client.all(&["api", "v1", "tokens"]).await?;
            let row = |token: &ApiToken| {
                let [used, expires] = [token.last_used_at, token.expires_at]
                    .map(|at| at.map_or("never".to_owned(), |at| at.strftime("%F %R").to_string()));
                let env_id = token.env_id.as_deref().unwrap_or("all");
                format!(
                    "{}  {:6}  {env_id:20}  used {used:16}  expires {expires:16}  {}",
                    token.token_id,
                    token.role.to_string(),
                    token.name
                )
            };
            output.result(&json!({ "tokens": tokens }), &tokens.iter().map(row).join("\n"));
        }
        Command::Revoke { token } => {
            let listed: Vec<ApiToken> =
                if token.starts_with("tok_") { Vec::new() } else { client.all(&["api", "v1", "tokens"]).await? };
            let named = listed.into_iter().filter(|listed| listed.name == token).at_most_one();
            let named = named.map_err(|_| {
                Failure::usage(format!("several tokens are called `{token}`"))
                    .hint("give an id from `mockyard token list`")
            })?;
            let token_id = named.map_or(token, |named| named.token_id);
            client.send(client.request(Method::DELETE, &["api", "v1", "tokens", &token_id])).await?;
            output.result(&json!({ "revoked": token_id }), "Revoked.");
        }
    }
    Ok(())
}
