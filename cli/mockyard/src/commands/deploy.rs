use std::fs;

use anyhow::Context;
use indicatif::HumanBytes;
use mockyard_authoring::Folder;
use mockyard_client::Client;
use mockyard_spec::{api::Environment, failure::Failure, files, wire::ToolReport};
use serde_json::{Value, json};

use crate::{
    output::{Output, tool_table},
    publish::{Choices, Deployed, Outgoing, Plan},
};

#[derive(clap::Args)]
pub struct Options {
    /// Make a new environment, with a new URL, in place of the one in plurai.env.yaml
    #[arg(long)]
    new: bool,
    /// Deploy even over what someone else has deployed since this copy was made
    #[arg(long)]
    force: bool,
    /// Show what would leave this machine, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(options: Options, output: &mut Output) -> Result<(), Failure> {
    let (folder, choices) =
        (output.folder()?, Choices { new: options.new, force: options.force, ..Choices::default() });
    if options.dry_run {
        let plan =
            Plan::make(Client::from_environment()?.as_ref(), &folder, folder.baseline()?, choices, output).await?;
        return preview(&folder, &plan.outgoing, output);
    }
    let (environment, tools) = deploy(&Client::required()?, &folder, choices, output).await?;
    let revision = environment.deployment.as_ref().map_or("", |deployed| &deployed.revision);
    output.note(format_args!("{}\nDashboard: {}", tool_table(&tools), environment.page));
    let document = json!({ "env_id": environment.env_id, "revision": revision, "url": environment.url, "page": environment.page, "tools": tools });
    output.result(&document, &format!("Deployed revision {revision} at {}", environment.url));
    Ok(())
}

pub async fn deploy(
    client: &Client,
    folder: &Folder,
    choices: Choices,
    output: &Output,
) -> Result<(Environment, Vec<ToolReport>), Failure> {
    let before = folder.baseline()?;
    before.manifest.env_id.as_ref().filter(|_| !choices.new).map_or(Ok(()), |env_id| require_own(folder, env_id))?;
    let plan = Plan::make(Some(client), folder, before.clone(), choices, output).await?;
    output.keep_gitignore(&folder.project)?;
    let tools = plan.suite.revision.report();
    let Deployed { environment, baseline, .. } = plan.send(client, output).await?;
    let recorded = folder.record(&baseline, Some(&environment.workspace_id));
    recorded.map_err(|error| {
        Failure::from(error).hint(format!("the deploy itself succeeded, as `env_id: {}`", environment.env_id))
    })?;
    if baseline.manifest != before.manifest {
        output.note(format_args!(
            "Wrote {}. Commit it with the files, so that teammates get this mock.",
            folder.path().join(files::MANIFEST).display()
        ));
    }
    let active = folder.project.active()?;
    if active.as_ref().and_then(Folder::saved_name) == folder.saved_name() {
        folder.project.activate(folder.saved_name(), Some((&environment.env_id, &environment.url)))?;
    }
    Ok((environment, tools))
}

/// Two names must never overwrite each other.
pub fn require_own(folder: &Folder, env_id: &str) -> Result<(), Failure> {
    let Some(twin) = folder.twin(env_id) else { return Ok(()) };
    let message = format!(
        "`{}` and `{}` both name the environment {env_id}, so changing one would change the other",
        folder.name(),
        twin.name()
    );
    Err(Failure::usage(message)
        .hint("give this one its own with `mockyard deploy --new`, or remove one with `mockyard env delete`"))
}

/// Lists the files, and leaves their exact bytes under `.plurai/` to be read.
fn preview(folder: &Folder, outgoing: &Outgoing, output: &Output) -> Result<(), Failure> {
    let copy = folder.project.local_state()?.join("dry-run");
    let write_copy = || {
        fs::remove_dir_all(&copy).or_else(|cause| if copy.exists() { Err(cause) } else { Ok(()) })?;
        outgoing.files().try_for_each(|(_, path, content)| {
            let path = copy.join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content))
        })
    };
    write_copy().with_context(|| format!("cannot write in {}", copy.display()))?;

    let listed: Value = outgoing
        .files()
        .map(|(kind, path, content)| json!({ "kind": kind, "path": path, "bytes": content.len() }))
        .collect();
    let mut text: String = outgoing
        .files()
        .map(|(kind, path, content)| {
            format!("{kind:16}  {:>10}  {path}\n", HumanBytes(content.len() as u64).to_string())
        })
        .collect();
    text.extend(
        outgoing
            .replaced
            .iter()
            .filter(|(_, count)| **count > 0)
            .map(|(kind, count)| format!("Replaced: {kind}, {count}\n")),
    );
    text += &match outgoing.is_empty() {
        true => "Nothing would be uploaded.".to_owned(),
        false => {
            format!("These would be uploaded, {}. Their exact content is in {}.", outgoing.posture, copy.display())
        }
    };
    let anonymized = outgoing.posture.is_anonymized();
    output.result(&json!({ "dry_run": true, "anonymized": anonymized, "replaced": outgoing.replaced, "files": listed, "copy": copy.to_string_lossy() }), &text);
    Ok(())
}
