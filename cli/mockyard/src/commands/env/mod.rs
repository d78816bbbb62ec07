//! Saved environments.

mod list;
mod manage;
mod pull;
mod save;
mod switch;

use mockyard_authoring::Folder;
use mockyard_spec::{failure::Failure, manifest::Manifest, sets::SetKind};
use reqwest::Method;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save the current files and ids as plurai_sim/envs/NAME, and make it active
    Save {
        name: String,
        /// Replace the files of another environment of that name; it keeps its env_id
        #[arg(long)]
        force: bool,
    },
    /// Make an environment active and bring its mock up, regenerating nothing
    Switch {
        name: String,
        /// Exit 1, changing nothing, if its files have drifted
        #[arg(long)]
        strict: bool,
    },
    /// Show the saved environments; changes nothing
    List,
    /// Rebuild a folder from what the service has deployed; --env names the folder
    Pull {
        /// [default: the working environment's]
        env_id: Option<String>,
        /// Replace files that have been edited here
        #[arg(long)]
        force: bool,
    },
    /// Remove a saved environment's folder
    Delete {
        name: String,
        /// Also delete it, and its sets, from the service, for the whole team
        #[arg(long)]
        remote: bool,
    },
    /// Show the working environment's latest deployments
    History,
    /// Deploy again what an earlier deployment did
    Rollback {
        /// Its number [default: the latest that differs from the one in force]
        number: Option<u64>,
    },
    /// Stop the working environment's mock, until it is switched to or deployed
    Stop,
    /// Let another workspace use the working environment; with none, list those that may
    Share { workspace_id: Option<String> },
    /// Stop sharing the working environment with a workspace
    Unshare { workspace_id: String },
}

pub async fn run(command: Command, output: &mut Output) -> Result<(), Failure> {
    match command {
        Command::Save { name, force } => save::run(&name, force, output).await,
        Command::Switch { name, strict } => switch::run(&name, strict, output).await,
        Command::List => list::run(output).await,
        Command::Pull { env_id, force } => pull::run(env_id, force, output).await,
        Command::Delete { name, remote } => manage::delete(&name, remote, output).await,
        Command::History => manage::history(output).await,
        Command::Rollback { number } => manage::roll_back(number, output).await,
        Command::Share { workspace_id } => manage::share(workspace_id.map(|id| (Method::PUT, id)), output).await,
        Command::Unshare { workspace_id } => manage::share(Some((Method::DELETE, workspace_id)), output).await,
        Command::Stop => manage::stop(output).await,
    }
}

/// The kinds of set that the manifest names and the service no longer has.
async fn missing_sets(client: &mockyard_client::Client, manifest: &Manifest) -> Result<Vec<SetKind>, Failure> {
    let named: Vec<_> = SetKind::ALL.into_iter().filter_map(|kind| Some((kind, manifest.set(kind)?))).collect();
    let surviving = crate::publish::surviving(client, named.clone()).await?;
    Ok(named.into_iter().map(|(kind, _)| kind).filter(|kind| !surviving.contains_key(kind)).collect())
}

fn deployed_id(folder: &Folder) -> Result<String, Failure> {
    let deploy = folder.saved_name().map_or_default(|name| format!(" --env {name}"));
    let never = || {
        Failure::usage(format!("{} has no mock yet, as it has never been deployed", folder.path().display()))
            .hint(format!("run `mockyard deploy{deploy}`"))
    };
    folder.manifest()?.env_id.ok_or_else(never)
}
