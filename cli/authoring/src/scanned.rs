//! The files that a scan reads and writes.

use std::path::PathBuf;

use itertools::Itertools;
use mockyard_spec::{
    config::Config,
    diagnostic::{Diagnostic, Diagnostics},
    files,
    read::Source,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_segmentation::UnicodeSegmentation;

use crate::{Error, Folder, init::SCHEMA, read_text, write};

const CONTRACT: &str = "artifacts/scan_contract.json";

/// What a scan has found.
#[derive(Default)]
pub struct Scan {
    /// The keys that the scan writes.
    pub config: Value,
    /// `None` if no agent was found.
    pub harness: Option<String>,
    /// Their files are from the root. An error is one that keeps the agent from running.
    pub findings: Vec<Diagnostic>,
    /// Tools that cannot be mocked as they are written.
    pub unmockable: Vec<(String, Diagnostic)>,
    pub refused_detectors: Vec<String>,
    /// `None` for an agent on a platform, which needs none.
    pub harness_name: Option<&'static str>,
    /// How many were read, and what kind.
    pub files: usize,
    pub file_kind: &'static str,
    pub next_step: Option<String>,
    /// A file that the agent needs could not be read, so what seems to be gone may not be.
    pub is_partial: bool,
    /// One that the agent can be run on.
    pub first_scenario: String,
}

impl Scan {
    pub fn of_platform(config: Value, findings: Vec<Diagnostic>, file_kind: &'static str) -> Self {
        Self {
            config,
            findings,
            files: 1,
            file_kind,
            first_scenario: "{ id: first, turns: [Hello] }".to_owned(),
            ..Self::default()
        }
    }

    pub fn has_agent(&self) -> bool {
        self.harness.is_some() || self.harness_name.is_none()
    }
}

/// The sentences of a tool's description that set a limit. Those that tell a model when to use the tool are none.
pub fn business_rules(description: &str) -> Vec<String> {
    let is_rule = |sentence: &String| {
        let lower = sentence.to_lowercase();
        let words = || lower.split_whitespace().map(|word| word.trim_matches(|letter: char| !letter.is_alphabetic()));
        let has = |listed: &[&str]| words().any(|word| listed.contains(&word));
        has(&["must", "never", "only", "cannot", "can't"]) && !has(&["use", "call", "tool", "function", "returns"])
    };
    // In "approx. 500", the full stop ends nothing.
    let sentences = description.unicode_sentences().map(str::to_owned).coalesce(|first, next| {
        if next.starts_with(char::is_alphabetic) { Err((first, next)) } else { Ok(first + &next) }
    });
    sentences.map(|sentence| sentence.trim().to_owned()).filter(is_rule).collect()
}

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
    pub harness_name: &'static str,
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
        let mut config = source.whole().yaml()?;
        // The config's reader takes `[]` for an empty mapping, and scans and imports add keys to these.
        for place in ["/tools", "/world_state", "/world_state/entity_types"] {
            if let Some(list) = config.pointer_mut(place).filter(|value| value.is_array()) {
                *list = serde_json::json!({});
            }
        }
        let settings =
            if config.is_null() { Some(Config::default()) } else { Config::read(&source.whole(), &mut found) };
        let settings = settings.filter(|_| !found.has_errors()).ok_or_else(|| Error::Invalid(found.into_vec()))?;
        // One that is damaged, or another tool's, only leaves the scan knowing less about whose lines are whose.
        let contract = read_text(&folder.path().join(CONTRACT))?.filter(|_| !config.is_null());
        let contract = contract.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        Ok(Self {
            folder: folder.clone(),
            harness_name: folder.harness_name(),
            config_text,
            config,
            settings,
            harness: None,
            contract,
        })
    }

    pub fn read_harness(&mut self, name: &'static str) -> Result<(), Error> {
        self.harness_name = name;
        self.harness = read_text(&self.harness_path())?.map(|text| text.replace("\r\n", "\n"));
        Ok(())
    }

    /// A saved environment's own, if it has one.
    pub fn harness_path(&self) -> PathBuf {
        let own = Some(self.folder.path().join(self.harness_name)).filter(|own| own.is_file());
        own.unwrap_or_else(|| self.folder.project.path().join(self.harness_name))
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
            .join(self.harness_name.replace('.', &format!("-{}.", &files::chunk_hash(text.as_bytes())[..8])));
        write(&path, text).map(|()| path)
    }

    pub fn write_contract(&self, contract: &Contract) -> Result<(), Error> {
        write(&self.folder.path().join(CONTRACT), format!("{:#}\n", serde_json::json!(contract)))
    }
}
