use mockyard_authoring::{Baseline, Folder, Project, Synced};
use mockyard_client::Client;
use mockyard_spec::{
    api::Environment,
    failure::Failure,
    files,
    manifest::Manifest,
    sets::{SetKind, SetVersion},
    words,
};
use serde_json::json;

use super::deployed_id;
use crate::{output::Output, publish::transfer};

pub async fn run(env_id: Option<String>, force: bool, output: &mut Output) -> Result<(), Failure> {
    let client = Client::required()?;
    let env_id = env_id.map_or_else(|| deployed_id(&output.folder()?), Ok)?;
    let environment: Environment = client.get(&["api", "v1", "environments", &env_id]).await?;
    let deployed = environment
        .deployment
        .as_ref()
        .ok_or_else(|| Failure::usage(format!("`{env_id}` has never been deployed, so there is nothing to pull")))?;

    let project = output.project().unwrap_or_else(|_| Project::at(output.given_dir()));
    let folder = destination(&project, &environment, output.chosen_env())?;
    output.enter(&folder);
    let (before, mut here) = (
        folder.baseline().or_else(|invalid| if force { Ok(Baseline::default()) } else { Err(invalid) })?,
        folder.read()?.fingerprints(),
    );
    let edited: Vec<String> = before.drift(&here).into_iter().filter(|file| here.contains_key(file)).collect();
    let is_scrubbed = environment.posture.as_ref().is_some_and(|posture| posture.is_anonymized());
    let held = match folder.exists() {
        false => None,
        true if before.manifest.env_id.as_ref() != Some(&env_id) => Some("another environment".to_owned()),
        true if is_scrubbed && before.manifest.pulled_scrubbed.is_empty() => {
            Some("the originals of the service's anonymized files".to_owned())
        }
        true => (!edited.is_empty()).then(|| format!("edits to {}", words::all_of(&edited))),
    };
    if let Some(held) = held.filter(|_| !force) {
        let message = format!("{} holds {held}, which pulling would replace", folder.path().display());
        return Err(Failure::usage(message)
            .hint("pull into another place with `--dir`, or pass `--force`; the old files are kept under .plurai/"));
    }

    // A content folder that is level with the service stays, with its original PDFs.
    let is_level = |(kind, set): (SetKind, &SetVersion)| {
        before.synced.get(&kind).is_some_and(|synced| {
            synced.version == set.version
                && kind.folder().and_then(|folder| here.get(folder)) == Some(&synced.fingerprint)
        })
    };
    let (contents, sets) = transfer::download(&client, &environment, |set| !is_level(set)).await?;
    for kind in deployed.sets.keys().filter(|kind| !sets.contains_key(kind)) {
        output.note(format_args!("warning: its {kind} was deleted on the service, so there is none to pull"));
    }
    output.note_set_aside(
        folder.replace_with(&contents, |kind| deployed.sets.contains_key(&kind) && !sets.contains_key(&kind))?,
    );

    here = folder.read()?.fingerprints();
    here.retain(|name, _| !name.ends_with('/') || sets.keys().any(|kind| kind.folder() == Some(name)));
    let synced = sets
        .iter()
        .filter_map(|(kind, set)| {
            Some((*kind, Synced { fingerprint: here.get(kind.folder()?)?.clone(), version: set.version.clone() }))
        })
        .collect();
    // Only what was just written: a file that was left in place may be an original.
    let mut pulled_scrubbed = contents.fingerprints();
    pulled_scrubbed.retain(|_, _| is_scrubbed);
    let manifest = Manifest {
        fingerprints: here,
        pulled_scrubbed,
        ..Manifest::new(Some(env_id.clone()), Some(deployed.revision.clone()), &deployed.sets)
    };
    folder.record(&Baseline { manifest, synced }, Some(&environment.workspace_id))?;
    output.keep_gitignore(&project)?;

    let path = folder.path().display();
    let document = json!({ "name": folder.saved_name(), "env_id": env_id, "revision": deployed.revision, "dir": path.to_string() });
    output.result(&document, &format!("Pulled revision {} into {path}", deployed.revision));
    Ok(())
}

/// The folder chosen, else the one that has this environment already, else a new one.
fn destination(project: &Project, environment: &Environment, chosen: Option<&str>) -> Result<Folder, Failure> {
    // By its text, which a merge conflict leaves readable.
    let holds_it = |folder: &Folder| {
        std::fs::read_to_string(folder.path().join(files::MANIFEST))
            .is_ok_and(|text| text.contains(&environment.env_id))
    };
    let (saved, unsaved) = (project.saved(), project.unsaved());
    match (chosen, saved.iter().find(|folder| holds_it(folder))) {
        (Some(name), _) => Ok(project.place_for(name)?),
        (None, Some(own)) => Ok(own.clone()),
        (None, None) if saved.is_empty() && (!unsaved.exists() || holds_it(&unsaved)) => Ok(unsaved),
        (None, None) => Ok(project
            .place_for(&environment.name)
            .ok()
            .filter(|folder| !folder.exists())
            .map_or_else(|| project.place_for(&environment.env_id), Ok)?),
    }
}
