use mockyard_spec::failure::Failure;
use serde_json::json;

use super::serve::StoreOptions;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a workspace, and show its token once
    Create {
        name: String,
        #[command(flatten)]
        store: StoreOptions,
    },
}

pub async fn run(Command::Create { name, store }: Command, output: &Output) -> Result<(), Failure> {
    let (id, token) = mockyard_server::create_workspace(&store.settings(String::new()), &name).await?;
    let text =
        format!("Created the workspace {id}. Its token is shown only this once:\n  export MOCKYARD_TOKEN={token}");
    output.result(&json!({ "workspace_id": id, "token": token }), &text);
    Ok(())
}
