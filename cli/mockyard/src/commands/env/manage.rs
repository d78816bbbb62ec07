//! An environment's life on the service.

use mockyard_client::Client;
use mockyard_spec::{
    api::{Deployment, Environment, Page, Rollback},
    failure::Failure,
    sets::SetKind,
    team::Share,
    words,
};
use reqwest::Method;
use serde_json::json;

use super::deployed_id;
use crate::{commands::deploy::require_own, output::Output};

pub async fn delete(name: &str, remote: bool, output: &mut Output) -> Result<(), Failure> {
    let folder = output.project()?.named(name)?;
    let manifest = if remote { folder.manifest()? } else { folder.manifest().unwrap_or_default() };
    if let Some(env_id) = manifest.env_id.as_ref().filter(|_| remote) {
        require_own(&folder, env_id)?;
        let client = Client::required()?;
        let sets = SetKind::ALL.into_iter().filter_map(|kind| Some((kind.collection(), manifest.set_id(kind)?)));
        client.send_if_found(client.request(Method::DELETE, &["api", "v1", "environments", env_id])).await?;
        for (collection, id) in sets {
            client.send_if_found(client.request(Method::DELETE, &["api", "v1", collection, id])).await?;
        }
    } else if let Some(env_id) = &manifest.env_id {
        output.note(format_args!("Its mock, {env_id}, stays on the service."));
    }
    if folder.project.active()?.is_some_and(|active| active.name() == name) {
        folder.project.activate(None, None)?;
    }
    output.note_set_aside(Some(folder.delete()?));
    output.result(&json!({ "name": name, "env_id": manifest.env_id, "remote": remote }), &format!("Deleted `{name}`."));
    Ok(())
}

pub async fn history(output: &mut Output) -> Result<(), Failure> {
    let env_id = deployed_id(&output.folder()?)?;
    let page: Page<Deployment> =
        Client::required()?.get(&["api", "v1", "environments", &env_id, "deployments"]).await?;
    let line = |deployed: &Deployment| {
        let sets: String = deployed.sets.iter().map(|(kind, set)| format!("  {kind} {:.8}", set.version)).collect();
        format!("{:4}  {:.0}  revision {:.8}{sets}", deployed.number, deployed.created_at, deployed.revision)
    };
    output.result(&page, &page.items.iter().map(line).collect::<Vec<_>>().join("\n"));
    Ok(())
}

pub async fn roll_back(to: Option<u64>, output: &mut Output) -> Result<(), Failure> {
    let env_id = deployed_id(&output.folder()?)?;
    let environment: Environment =
        Client::required()?.post(&["api", "v1", "environments", &env_id, "rollback"], &Rollback { to }).await?;
    let revision = environment.deployment.as_ref().map_or("", |deployed| &deployed.revision);
    output.result(&environment, &format!("Rolled back to revision {revision}. `mockyard env pull` gets its files."));
    Ok(())
}

pub async fn stop(output: &mut Output) -> Result<(), Failure> {
    let env_id = deployed_id(&output.folder()?)?;
    let environment: Environment =
        Client::required()?.post(&["api", "v1", "environments", &env_id, "stop"], &()).await?;
    output.result(&environment, &format!("Stopped {}", environment.url));
    Ok(())
}

/// Makes the change, if there is one, and lists the shares.
pub async fn share(change: Option<(Method, String)>, output: &mut Output) -> Result<(), Failure> {
    let (env_id, client) = (deployed_id(&output.folder()?)?, Client::required()?);
    let path = ["api", "v1", "environments", &env_id, "shares"];
    if let Some((method, guest)) = change {
        client.send(client.request(method, &[&path[..], &[&guest]].concat())).await?;
    }
    let shares: Vec<Share> = client.all(&path).await?;
    let guests = if shares.is_empty() {
        "nobody".to_owned()
    } else {
        words::all_of(shares.iter().map(|share| &share.workspace_id))
    };
    output.result(&json!({ "env_id": env_id, "shares": shares }), &format!("{env_id} is shared with {guests}."));
    Ok(())
}
