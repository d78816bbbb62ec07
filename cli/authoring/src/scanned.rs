//! The files that a scan reads and writes.

use std::path::PathBuf;

use mockyard_spec::{config::Config, diagnostic::Diagnostics, files, read::Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Folder, init::SCHEMA, read_text, write};

const CONTRACT: &str = "artifacts/scan_contract.json";

/// What the last scan found, by which the next tells the code's changes from the user's.
#[derive(Default, Serialize, Deserialize)]
pub struct Contract {
    format: u32,
    pub config: Value,
    pub harness: Option<String>,
}

/// A folder as it is before a scan.
pub struct Scanned {
    folder: Folder,
    pub config_text: Option<String>,
    /// Null if there is none.
    pub config: Value,
    pub settings: Config,
    pub harness: Option<String>,
    pub contract: Contract,
}

impl Contract {
    pub fn new(config: Value, harness: Option<String>) -> Self {
        Self { format: 1, config, harness }
    }
}

impl Scanned {
    pub const CONFIG_HEAD: &str = "# yaml-language-server: $schema=plurai.config.schema.json\n\
        # Written by `mockyard scan`. Edit it freely: the next scan keeps your changes and comments.\n";

    pub fn read(folder: &Folder) -> Result<Self, Error> {
        let (config_text, mut found) = (read_text(&folder.path().join(files::CONFIG))?, Diagnostics::default());
        let source = Source::decode(files::CONFIG, config_text.as_deref().unwrap_or_default().as_bytes())?;
        let config = source.whole().yaml()?;
        let settings =
            if config.is_null() { Some(Config::default()) } else { Config::read(&source.whole(), &mut found) };
        let settings = settings.filter(|_| !found.has_errors()).ok_or_else(|| Error::Invalid(found.into_vec()))?;
        // One that is damaged, or another tool's, only leaves the scan knowing less about whose lines are whose.
        let contract = read_text(&folder.path().join(CONTRACT))?.filter(|_| !config.is_null());
        let contract = contract.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let mut scanned = Self { folder: folder.clone(), config_text, config, settings, harness: None, contract };
        scanned.harness = read_text(&scanned.harness_path())?.map(|text| text.replace("\r\n", "\n"));
        Ok(scanned)
    }

    /// A saved environment's own, if it has one.
    pub fn harness_path(&self) -> PathBuf {
        let own = Some(self.folder.path().join(files::HARNESS)).filter(|own| own.is_file());
        own.unwrap_or_else(|| self.folder.project.path().join(files::HARNESS))
    }

    pub fn write_config(&self, text: &str) -> Result<(), Error> {
        if self.config_text.is_none() {
            write(&self.folder.path().join(SCHEMA), format!("{:#}\n", Config::schema()))?;
        }
        write(&self.folder.path().join(files::CONFIG), text)
    }

    pub fn write_harness(&self, text: &str) -> Result<(), Error> {
        write(&self.harness_path(), text)
    }

    pub fn set_harness_aside(&self, text: &str) -> Result<PathBuf, Error> {
        let path = self
            .folder
            .project
            .local_state()?
            .join(format!("simulate-{}.py", &files::chunk_hash(text.as_bytes())[..8]));
        write(&path, text).map(|()| path)
    }

    pub fn write_contract(&self, contract: &Contract) -> Result<(), Error> {
        write(&self.folder.path().join(CONTRACT), format!("{:#}\n", serde_json::json!(contract)))
    }
}
