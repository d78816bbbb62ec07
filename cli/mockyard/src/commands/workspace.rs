use itertools::Itertools;
use mockyard_server::{Listed, Operator};
use mockyard_spec::{failure::Failure, limits, team::Role};
use serde_json::json;

use super::{
    serve::DEFAULT_ADDRESS,
    store::{StoreOptions, amount},
};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a workspace, and show its token and its owner's invitation once
    Create { name: String },
    /// List the workspaces, with their quotas
    List,
    /// Make a link that sets an account's password, and makes it an owner
    Recover {
        workspace: String,
        email: String,
        /// For a forgotten password, give `viewer`: no role is lowered
        #[arg(long, default_value = "owner")]
        role: Role,
    },
    /// Show or set a workspace's quotas; each takes a number, such as 500 or 2GiB, or `none`
    Quota {
        workspace: String,
        /// Live sessions
        #[arg(long, value_name = "N", value_parser = quota)]
        sessions: Option<Quota>,
        /// Uploaded files and attempts
        #[arg(long, value_name = "BYTES", value_parser = quota)]
        stored_bytes: Option<Quota>,
        /// The journals of live sessions
        #[arg(long, value_name = "BYTES", value_parser = quota)]
        journal_bytes: Option<Quota>,
        /// On each replica
        #[arg(long, value_name = "N", value_parser = quota)]
        requests_per_second: Option<Quota>,
    },
}

#[derive(Clone)]
struct Quota(Option<u64>);

fn quota(text: &str) -> Result<Quota, &'static str> {
    if text.eq_ignore_ascii_case("none") { Ok(Quota(None)) } else { amount(text).map(Some).map(Quota) }
}

fn row(Listed { workspace_id, name, quotas }: &Listed) -> String {
    let count = |quota: Option<u64>| quota.map_or("none".to_owned(), |quota| quota.to_string());
    let bytes = |quota: Option<u64>| quota.map_or("none".to_owned(), |quota| limits::size(quota as usize));
    let (sessions, rate) = (count(quotas.sessions), count(quotas.requests_per_second));
    let (stored, journals) = (bytes(quotas.stored_bytes), bytes(quotas.journal_bytes));
    format!(
        "{workspace_id}  {name}\n  quotas: sessions {sessions}, stored {stored}, journals {journals}, requests a second {rate}"
    )
}

pub async fn run(Options { command, store }: Options, output: &Output) -> Result<(), Failure> {
    let settings = store.settings();
    let operator = Operator::open(&settings).await?;
    let base = settings.public_url.unwrap_or_else(|| format!("http://{DEFAULT_ADDRESS}"));
    let url = |path: String| format!("{}{path}", base.trim_end_matches('/'));
    match command {
        Command::Create { name } => {
            let (id, token, path) = operator.create_workspace(&name).await?;
            let invitation = url(path);
            let text = format!(
                "Created the workspace {id}. These are shown only this once.\nIts owner joins at:\n  {invitation}\nIts first token:\n  export MOCKYARD_TOKEN={token}"
            );
            output.result(&json!({ "workspace_id": id, "token": token, "invitation_url": invitation }), &text);
        }
        Command::List => {
            let workspaces = operator.workspaces().await?;
            output.result(&json!({ "workspaces": workspaces }), &workspaces.iter().map(row).join("\n"));
        }
        Command::Recover { workspace, email, role } => {
            let link = url(operator.recover(&workspace, &email, role).await?);
            output.note(format_args!("This link works once, within a day. It sets the password of {email}:"));
            output.result(&json!({ "url": link }), &link);
        }
        Command::Quota { workspace, sessions, stored_bytes, journal_bytes, requests_per_second } => {
            let given = [
                ("sessions", sessions),
                ("stored_bytes", stored_bytes),
                ("journal_bytes", journal_bytes),
                ("requests_per_second", requests_per_second),
            ];
            let changes = given.into_iter().filter_map(|(name, quota)| Some((name.to_owned(), quota?.0))).collect();
            let listed = operator.set_quotas(&workspace, changes).await?;
            output.result(&listed, &row(&listed));
        }
    }
    Ok(())
}
