//! The backend of last resort: the real server, on a free loopback port, with its store under `.plurai/`.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
};

use anyhow::Context;
use mockyard_authoring::Folder;
use mockyard_server::{Server, Settings};
use mockyard_spec::manifest::Manifest;

use crate::{client::Client, failure::Failure, publish};

/// Starts it and deploys the folder, if that has changed. Returns a client and the environment's id.
/// The ids are the embedded store's own, never the manifest's.
pub async fn start(folder: &Folder) -> Result<(Client, String), Failure> {
    let (contents, (state, name)) = (folder.read()?, folder.local_state()?);
    let data_dir = state.join("embedded");
    let (token_path, ids_path) = (data_dir.join("token"), data_dir.join(format!("{name}.json")));
    let prepare = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&data_dir)?;
        fs::write(state.join(".gitignore"), "*\n")?;
        // Commands that start together must agree on one token and one environment.
        let turn = File::open(&data_dir)?;
        turn.lock()?;
        if !token_path.exists() {
            fs::write(&token_path, mockyard_server::new_token())?;
        }
        std::io::Result::Ok((turn, fs::read_to_string(&token_path)?))
    };
    let (_turn, token) = prepare().with_context(|| format!("cannot write in {}", state.display()))?;

    let settings = Settings {
        bootstrap_token: Some(token.clone()),
        ..Settings::embedded("127.0.0.1:0".to_owned(), data_dir.clone())
    };
    let server = Server::start(settings).await?;
    let client = Client::new(&format!("http://{}", server.address), token)?;
    tokio::spawn(server.run(std::future::pending()));

    let mut ids: Manifest =
        fs::read(&ids_path).ok().and_then(|ids| serde_json::from_slice(&ids).ok()).unwrap_or_default();
    let environment = publish::environment(&client, &mut ids, "local")
        .await
        .map_err(|failure| failure.hint(format!("delete {} to start afresh", data_dir.display())))?;
    if !publish::is_deployed(&environment, &contents) {
        let deployed = publish::deploy(&client, &environment.env_id, &mut ids, &contents).await;
        fs::write(&ids_path, serde_json::json!(ids).to_string())
            .with_context(|| format!("cannot write {}", ids_path.display()))?;
        deployed?;
    }
    Ok((client, environment.env_id))
}
