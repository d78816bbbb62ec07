//! What `invoke_agent` is handed, and whether a scenario has enough to be played.

use std::{fs, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use mockyard_spec::{
    config::{AgentShape, Config, InputPart},
    files, limits,
    run::Finding,
    scenario::{Attachment, Scenario},
};
use serde_json::{Value, json};

use crate::{attempt::Underway, user::Given};

pub fn check_playable(config: &Config, scenario: &Scenario) -> Result<(), Finding> {
    let lack = match config.shape {
        AgentShape::Dialog if scenario.turns.is_empty() && scenario.goal.is_none() => {
            "`turns`, or a `goal` for a simulated user"
        }
        AgentShape::Pipeline if scenario.input.is_none() && scenario.turns.is_empty() && scenario.files.is_empty() => {
            "an `input`"
        }
        _ => return Ok(()),
    };
    Err(Finding::new("not_playable", format!("scenario `{}` needs {lack}", scenario.id)))
}

/// From the first of `folders` that has it.
pub fn read_attachment(folders: &[PathBuf], file: &Attachment) -> Result<(PathBuf, Vec<u8>), Finding> {
    let refused = |reason: String| Finding::new("not_playable", format!("a scenario's file `{}` {reason}", file.0));
    let inner = files::inner_path(&file.0).ok_or_else(|| refused("is outside the folder".to_owned()))?;
    let path = folders.iter().map(|folder| folder.join(&inner)).find(|path| path.is_file());
    let path = path.ok_or_else(|| refused("does not exist".to_owned()))?;
    if path.metadata().is_ok_and(|about| about.len() > limits::ATTACHMENT_BYTES as u64) {
        return Err(refused(format!("is larger than {}", limits::size(limits::ATTACHMENT_BYTES))));
    }
    fs::read(&path).map(|content| (path, content)).map_err(|cause| refused(format!("cannot be read: {cause}")))
}

impl Underway<'_> {
    pub(crate) fn payload(&self, given: &Given) -> Result<Value, Finding> {
        let text = given.message.iter().map(|text| Ok(json!({ "type": "text", "text": text })));
        let parts: Value = text.chain(given.files.iter().map(|file| self.part(file))).collect::<Result<_, _>>()?;
        let mut payload = json!({ "parts": parts, "context": self.opened.context });
        let message = given.message.clone().map(Value::from);
        for (key, value) in [("message", &message), ("interrupt_choice", &given.choice), ("input", &given.input)] {
            if let Some(value) = value {
                payload[key] = value.clone();
            }
        }
        Ok(payload)
    }

    /// In the form of OpenAI's chat messages, which most frameworks take.
    fn part(&self, file: &Attachment) -> Result<Value, Finding> {
        let image = |url: &str| json!({ "type": "image_url", "image_url": { "url": url } });
        if file.is_url() {
            return Ok(image(&file.0));
        }
        let (path, content) = read_attachment(self.runner.folders, file)?;
        let data = format!(
            "data:{};base64,{}",
            mime_guess::from_path(&path).first_or_octet_stream(),
            BASE64_STANDARD.encode(content)
        );
        Ok(match file.part(&self.runner.suite.revision.config.agent_io) {
            Some(InputPart::ImageUrl) => image(&data),
            _ => {
                json!({ "type": "file", "file": { "filename": path.file_name().map(|name| name.to_string_lossy()), "file_data": data } })
            }
        })
    }
}
