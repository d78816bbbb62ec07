//! Whether someone else has deployed since this copy of the folder was made.

use mockyard_authoring::Baseline;
use mockyard_spec::{
    api::Deployment,
    failure::{Exit, Failure},
    manifest::Manifest,
    sets::SetKind,
};

use super::Outgoing;

fn version(deployed: &Deployment, kind: SetKind) -> Option<String> {
    deployed.sets.get(&kind).map(|set| set.version.clone())
}

/// What the service has deployed that the manifest does not know of.
pub fn differences(manifest: &Manifest, deployed: &Deployment) -> Vec<String> {
    let sets =
        SetKind::ALL.into_iter().filter(|kind| manifest.set(*kind).map(|set| set.version) != version(deployed, *kind));
    let revision =
        (manifest.revision.as_ref() != Some(&deployed.revision)).then(|| format!("revision {}", deployed.revision));
    revision.into_iter().chain(sets.map(|kind| format!("another {kind}"))).collect()
}

pub fn refuse_to_overwrite(baseline: &Baseline, deployed: &Deployment, outgoing: &Outgoing) -> Result<(), Failure> {
    let is_overwritten = |kind: &SetKind| {
        let started_from = match kind.folder() {
            Some(_) if !outgoing.sets.contains_key(kind) => return false,
            Some(_) => baseline.synced.get(kind).map(|synced| synced.version.clone()),
            None => baseline.manifest.set(*kind).map(|set| set.version),
        };
        let is_new_here = kind.folder().is_some() && version(deployed, *kind).is_none();
        !is_new_here && ![started_from, outgoing.version(*kind)].contains(&version(deployed, *kind))
    };
    let revision = ![baseline.manifest.revision.as_ref(), Some(&outgoing.revision)].contains(&Some(&deployed.revision));
    let sets = SetKind::ALL.into_iter().filter(is_overwritten).map(|kind| kind.to_string());
    let overwritten: Vec<String> = revision.then(|| "revision".to_owned()).into_iter().chain(sets).collect();
    if overwritten.is_empty() {
        return Ok(());
    }
    let message = format!(
        "this copy is stale: the service has a newer {} than these files started from (deployment {}, at {:.0}), so nothing was deployed",
        overwritten.join(" and "),
        deployed.number,
        deployed.created_at,
    );
    Err(Failure::new(Exit::FellShort, "stale", message)
        .hint("get theirs with `git pull` or `mockyard env pull`, or overwrite it with `mockyard deploy --force`"))
}
