use mockyard_authoring::generated;
use mockyard_client::Client;
use mockyard_spec::{
    api::{Environment, State},
    failure::{Exit, Failure},
};
use serde_json::json;

use super::{deployed_id, missing_sets};
use crate::{output::Output, publish};

pub async fn run(name: &str, strict: bool, output: &mut Output) -> Result<(), Failure> {
    let folder = output.project()?.named(name)?;
    output.enter(&folder);
    let (contents, baseline, mut warnings) = (folder.read()?, folder.baseline()?, Vec::new());
    let mut warn = |warning: String| {
        output.note(format_args!("warning: {warning}"));
        warnings.push(warning);
    };

    generated::outdated(&folder, &contents.revision)
        .iter()
        .for_each(|outdated| warn(format!("{} changed since its suite was generated", outdated.file)));
    let client = Client::from_environment()?;
    if client.is_none() && baseline.manifest.env_id.is_none() {
        folder.project.activate(Some(name), None)?;
        let document = json!({ "name": name, "env_id": null, "url": null, "revision": null, "drifted": [], "missing": [], "warnings": warnings });
        output.result(&document, &format!("`{name}` is active, on this machine"));
        return Ok(());
    }

    let (env_id, drifted) = (deployed_id(&folder)?, baseline.drift(&contents.fingerprints()));
    drifted.iter().for_each(|file| {
        warn(format!(
            "{file} changed since this environment was deployed, so its mock, scenarios and evals may be stale"
        ))
    });
    if strict && !drifted.is_empty() {
        let message = format!("`{name}` has drifted ({}), so it was not switched to", drifted.join(", "));
        return Err(Failure::new(Exit::FellShort, "drifted", message)
            .hint(format!("run `mockyard deploy --env {name}`, or undo the changes")));
    }

    let client = client.map_or_else(Client::required, Ok)?;
    let mut environment = publish::environment(&client, &env_id).await.map_err(|failure| match failure.is("not_found") {
        true => failure.hint(format!("its definition no longer exists, or is another workspace's; `mockyard deploy --new --env {name}` builds a replacement")),
        false => failure,
    })?;
    if environment.state != State::Deployed {
        match client.post::<Environment>(&["api", "v1", "environments", &env_id, "redeploy"], &()).await {
            Err(refused) if refused.is("forbidden") => {
                warn("its mock is stopped, and only an editor of its own workspace can start it".to_owned())
            }
            started => environment = started?,
        }
    }
    let newer =
        environment.deployment.as_ref().map_or_default(|deployed| publish::differences(&baseline.manifest, deployed));
    if !newer.is_empty() {
        warn(format!(
            "someone has deployed {} since this copy was made, and that newer deploy stays in force; `git pull` or `mockyard env pull` gets its files",
            newer.join(" and ")
        ));
    }

    let missing = missing_sets(&client, &baseline.manifest).await?;
    missing.iter().for_each(|kind| {
        warn(format!(
            "its {kind} was deleted on the service; `mockyard deploy` uploads it again from a folder that has it"
        ))
    });

    folder.project.activate(Some(name), Some((&env_id, &environment.url)))?;
    let revision = environment.deployment.map(|deployed| deployed.revision);
    let document = json!({ "name": name, "env_id": env_id, "url": environment.url, "revision": revision, "drifted": drifted, "missing": missing, "warnings": warnings });
    output.result(&document, &format!("`{name}` is active, at {}", environment.url));
    Ok(())
}
