use mockyard_authoring::{Baseline, Folder};
use mockyard_client::Client;
use mockyard_spec::{failure::Failure, manifest::Manifest, words};
use serde_json::json;

use crate::{commands::deploy::deploy, output::Output, publish::Choices};

pub async fn run(name: &str, force: bool, output: &mut Output) -> Result<(), Failure> {
    let source = output.folder()?;
    let (project, mut baseline) = (&source.project, source.baseline()?);
    let target = project.place_for(name)?;
    let is_same = source.saved_name() == Some(name);
    // Each name has an env_id of its own. Only the first save inherits the one that `plurai_sim/` was deployed as.
    let needs_own_id =
        !is_same && source.saved_name().is_some() && baseline.manifest.env_id.is_some() && !target.exists();
    if !is_same && target.exists() {
        if !force {
            let message = format!("`{name}` is another saved environment, and saving would replace its files");
            return Err(Failure::usage(message).hint("choose another name, or pass `--force`"));
        }
        let here = source.read()?.sets;
        if let Some(kind) = baseline.manifest.content_sets().keys().find(|kind| !here.contains_key(kind)) {
            let message = format!("the {kind} is only on the service, so `{name}` would keep its own");
            return Err(Failure::usage(message).hint("run `mockyard env pull` first"));
        }
        baseline = target.baseline()?;
    } else if needs_own_id {
        baseline = detached(baseline);
    }

    if !is_same {
        output.note_set_aside(source.copy_into(&target)?);
    }
    let fingerprints = target.read()?.fingerprints();
    if baseline.manifest.env_id.is_none() {
        // Content folders keep the fingerprints of what is stored, by which a deploy tells whether to send them.
        let stored = baseline
            .manifest
            .fingerprints
            .extract_if(.., |name, _| name.ends_with('/') && needs_own_id)
            .collect::<Vec<_>>();
        baseline.manifest.fingerprints = fingerprints.clone().into_iter().chain(stored).collect();
    }
    target.record(&baseline, None)?;
    output.keep_gitignore(project)?;
    let client = Client::from_environment()?;
    let url = client
        .as_ref()
        .zip(baseline.manifest.env_id.as_deref())
        .map(|(client, env_id)| (env_id, client.mock_url(env_id)));
    project.activate(Some(name), url.as_ref().map(|(env_id, url)| (*env_id, url.as_str())))?;

    if let Some(client) = client.filter(|_| needs_own_id) {
        output.enter(&target);
        let deployed = deploy(&client, &target, Choices::default(), output).await;
        deployed.inspect_err(|_| {
            output.note(format_args!(
                "The files are saved as `{name}`, but it has no mock until `mockyard deploy` succeeds."
            ))
        })?;
    }
    report(&target, output)
}

/// With no environment, but still naming the stored content folders, for its first deploy to take over.
fn detached(Baseline { manifest, synced }: Baseline) -> Baseline {
    let sets = manifest.content_sets();
    let manifest = Manifest {
        pulled_scrubbed: manifest.pulled_scrubbed,
        fingerprints: manifest.fingerprints,
        ..Manifest::new(None, None, &sets)
    };
    Baseline { manifest, synced }
}

fn report(saved: &Folder, output: &Output) -> Result<(), Failure> {
    let (baseline, path) = (saved.baseline()?, saved.path().display());
    let drifted = baseline.drift(&saved.read()?.fingerprints());
    if baseline.manifest.env_id.is_none() {
        output.note("It has no mock yet; `mockyard deploy` makes one.");
    } else if !drifted.is_empty() {
        output.note(format_args!(
            "warning: {} changed since the last deploy; `mockyard deploy` brings the mock up to date",
            words::all_of(&drifted)
        ));
    }
    let document = json!({ "name": saved.name(), "env_id": baseline.manifest.env_id, "dir": path.to_string(), "drifted": drifted });
    output.result(
        &document,
        &format!(
            "Saved `{}`, which is now active: commands work in {path}, so edit the files there, and commit it.",
            saved.name()
        ),
    );
    Ok(())
}
