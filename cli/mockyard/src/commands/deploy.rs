use mockyard_server::Checked;
use mockyard_spec::{files, manifest::Manifest, words};
use serde_json::json;

use crate::{
    client::Client,
    failure::Failure,
    output::{Output, tool_table},
    publish,
};

#[derive(clap::Args)]
pub struct Options {
    /// Make a new environment, with a new URL, in place of the one in plurai.env.yaml
    #[arg(long)]
    new: bool,
}

pub async fn run(options: Options, output: &mut Output) -> Result<(), Failure> {
    let folder = output.folder()?;
    let (contents, before) = (folder.read()?, if options.new { Manifest::default() } else { folder.manifest()? });
    // Checked here first, so that nothing leaves this machine from a folder that is invalid.
    let Checked { revision, diagnostics, .. } =
        mockyard_server::check(contents.revision.clone(), contents.scenarios.clone()).await?;
    let Some(config) =
        revision.map(|revision| revision.config).filter(|_| !diagnostics.iter().any(|found| found.is_error()))
    else {
        return Err(Failure::invalid_files(diagnostics));
    };
    output.diagnostics(&diagnostics);
    if config.anonymize == Some(true) {
        let message =
            "the config has `anonymize: true`, and this release cannot scrub personal data, so nothing was uploaded";
        return Err(Failure::usage(message).hint("`mockyard call --local` uploads nothing"));
    }
    let client = Client::from_environment()?.ok_or_else(|| {
        Failure::usage("there is no service to deploy to")
            .hint("set MOCKYARD_URL and MOCKYARD_TOKEN; `mockyard serve` starts a service and prints both")
    })?;

    let (mut ids, name) = (before.clone(), words::clip(config.project.as_deref().unwrap_or_default().trim(), 100));
    let env_id = publish::environment(&client, &mut ids, &name).await?.env_id;
    let (environment, revision) = publish::deploy(&client, &env_id, &mut ids, &contents).await?;
    output.note(tool_table(&revision.tools));
    if ids != before {
        folder.write_manifest(&ids).map_err(|error| {
            Failure::from(error).hint(format!("the deploy itself succeeded, as `env_id: {env_id}`"))
        })?;
        output.note(format_args!(
            "Wrote {}. Commit it, so that teammates keep this URL.",
            folder.path().join(files::MANIFEST).display()
        ));
    }
    let document =
        json!({ "env_id": env_id, "revision": revision.revision, "url": environment.url, "tools": revision.tools });
    output.result(&document, &format!("Deployed revision {} at {}", revision.revision, environment.url));
    Ok(())
}
