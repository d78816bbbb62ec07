//! The local record of everything that has left this machine.

use std::{fs::File, io::Write};

use mockyard_spec::{
    api::Posture,
    files::{self, Files},
};
use serde_json::{Value, json};

use crate::{Error, Project};

/// Adds a line to `.plurai/upload-audit.jsonl`. It is written before the upload, so that an interrupted one is there too.
pub fn note(
    project: &Project,
    service: &str,
    env_id: &str,
    kind: &str,
    posture: &Posture,
    files: &Files,
) -> Result<(), Error> {
    let listed: Value = files
        .0
        .iter()
        .map(|(path, content)| json!({ "path": path, "bytes": content.len(), "blake3": files::chunk_hash(content) }))
        .collect();
    let line = json!({
        "at": jiff::Timestamp::now(),
        "service": service,
        "env_id": env_id,
        "kind": kind,
        "anonymized": posture.is_anonymized(),
        "files": listed,
    });
    let path = project.local_state()?.join("upload-audit.jsonl");
    let appended = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut log| log.write_all(format!("{line}\n").as_bytes()));
    appended.map_err(Error::io("write", &path))
}
