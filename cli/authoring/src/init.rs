//! Starts a `plurai_sim` folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mockyard_spec::{config::Config, files};

use crate::{Error, folder};

const SCHEMA: &str = "plurai.config.schema.json";

/// Returns the folder and the files written. Beside an existing config it writes only the editor's schema.
pub fn init(given: Option<&Path>) -> Result<(PathBuf, Vec<&'static str>), Error> {
    let folder = given.unwrap_or(Path::new(folder::NAME));
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    let absolute = folder.canonicalize().map_err(Error::io("read", folder))?;
    let project = absolute.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();

    let config =
        include_str!("../starter/plurai.config.yaml").replace("PROJECT", &serde_json::Value::from(project).to_string());
    let starter = [
        (files::CONFIG, config),
        (files::HANDLERS, include_str!("../starter/mocks.star").to_owned()),
        (files::SCENARIOS[0], include_str!("../starter/scenarios.yaml").to_owned()),
    ];
    let is_new = !folder.join(files::CONFIG).exists();
    let missing = starter.into_iter().filter(|(name, _)| is_new && !folder.join(name).exists());
    let written = missing.chain([(SCHEMA, format!("{:#}\n", Config::schema()))]).map(|(name, text)| {
        let path = folder.join(name);
        fs::write(&path, text).map(|()| name).map_err(Error::io("write", &path))
    });
    Ok((folder.to_owned(), written.collect::<Result<_, _>>()?))
}
