//! Starts a `plurai_sim` folder.

use std::{fs, path::Path};

use mockyard_spec::{config::Config, files};

use crate::{Error, Project, write};

pub(crate) const SCHEMA: &str = "plurai.config.schema.json";

/// Returns the files written. Where there is a config already, that is only the editor's schema.
pub fn init(project: &Project) -> Result<Vec<&'static str>, Error> {
    let folder = project.path();
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    let name = project.root()?.file_name().map(Path::new).map_or_default(|name| name.display().to_string());

    let config =
        include_str!("../starter/plurai.config.yaml").replace("PROJECT", &serde_json::Value::from(name).to_string());
    let starter = [
        (files::CONFIG, config),
        (files::HANDLERS, include_str!("../starter/mocks.star").to_owned()),
        (files::SCENARIOS[0], include_str!("../starter/scenarios.yaml").to_owned()),
    ];
    let is_new = !project.unsaved().exists() && project.saved().is_empty();
    let missing = starter.into_iter().filter(|(name, _)| is_new && !folder.join(name).exists());
    let written = missing
        .chain([(SCHEMA, format!("{:#}\n", Config::schema()))])
        .map(|(name, text)| write(&folder.join(name), text).map(|()| name));
    written.collect()
}
