//! Scrubs personal data on this machine, with the Python SDK's `anonymize` extra.

use std::{
    collections::BTreeMap,
    io::Write,
    process::{Command, Stdio},
};

use mockyard_spec::{
    api::Posture,
    diagnostic::Diagnostic,
    files::{self, Files},
    read::Source,
    sets::SetKind,
    words,
};
use serde::Deserialize;
use serde_json::json;

use crate::{Contents, Error, Project, documents, read_text, write};

pub const KEY_FILE: &str = "anonymize.key";

/// What pseudonyms are derived from. Only its fingerprint ever leaves the machine.
pub struct Key(String);

impl Key {
    pub fn read(project: &Project) -> Result<Option<Self>, Error> {
        let path = project.path().join(KEY_FILE);
        let Some(text) = read_text(&path)? else { return Ok(None) };
        let key = text
            .lines()
            .map(str::trim)
            .find(|line| line.len() == 64 && line.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let key =
            key.ok_or_else(|| Error::refused(format!("{} holds no key", path.display()), "restore it from git"))?;
        Ok(Some(Self(key.to_lowercase())))
    }

    pub fn generate() -> Self {
        Self(rand::random::<[u8; 32]>().iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn save(&self, project: &Project) -> Result<(), Error> {
        let note = "# Pseudonyms are derived from this key. Commit it, so that teammates get the same ones. It is never uploaded.";
        write(&project.path().join(KEY_FILE), format!("{note}\n{}\n", self.0))
    }

    pub fn posture(&self) -> Posture {
        Posture {
            key_fingerprint: Some(
                files::chunk_hash(format!("mockyard key fingerprint {}", self.0).as_bytes())[..16].to_owned(),
            ),
        }
    }
}

#[derive(Deserialize)]
struct Reply {
    files: BTreeMap<String, ScrubbedFile>,
    found: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct ScrubbedFile {
    path: String,
    text: String,
}

/// Scrubbed texts from before this upload.
#[derive(Default)]
pub struct Earlier {
    /// What the service holds. A name that was replaced there is replaced again, wherever it was first found.
    pub stored: Vec<String>,
    /// For files that were pulled: a value in these is a pseudonym, and stays.
    pub known: Vec<String>,
}

/// All files go through together, so that a value found in one is replaced in all.
/// Returns the scrubbed copy, and how many values of each kind were replaced.
pub fn scrub(
    project: &Project,
    key: &Key,
    contents: &Contents,
    earlier: &Earlier,
) -> Result<(Contents, BTreeMap<String, u64>), Error> {
    let groups = || contents.sets.iter().map(|(kind, files)| (Some(*kind), files)).chain([(None, &contents.revision)]);
    let (mut texts, mut members) = (BTreeMap::new(), Vec::new());
    for (kind, files) in groups() {
        for (path, content) in &files.0 {
            let (path, text) = as_text(kind, path, content)?;
            members.push((kind, path.clone()));
            texts.insert(path, text);
        }
    }
    let reply = run_python(
        project,
        json!({ "key": key.0, "files": texts, "known": earlier.known, "stored": earlier.stored }).to_string(),
    )?;

    let mut scrubbed = Contents::default();
    for (kind, path) in members {
        let file = reply.files.get(&path).ok_or_else(|| failed(&format!("it did not return {path}")))?;
        let files: &mut Files = kind.map_or(&mut scrubbed.revision, |kind| scrubbed.sets.entry(kind).or_default());
        files.0.insert(file.path.clone(), file.text.clone().into());
    }
    Ok((scrubbed, reply.found))
}

/// Only text can be scrubbed, so a PDF leaves as its text, and a picture not at all.
fn as_text(kind: Option<SetKind>, path: &str, content: &[u8]) -> Result<(String, String), Diagnostic> {
    if kind != Some(SetKind::Corpus) && documents::is_binary(path) {
        return Ok((format!("{path}.txt"), documents::text_of(&mut Default::default(), path, content)?));
    }
    let source = Source::decode(path, content).ok().filter(|source| !source.text.contains('\0'));
    let not_text = || {
        Diagnostic::error(path, "this file is not text, so it cannot be anonymized").help("take it out of the folder")
    };
    Ok((path.to_owned(), source.ok_or_else(not_text)?.text))
}

fn failed(cause: &str) -> Error {
    Error::refused(
        format!("the config has `anonymize: true`, but the anonymizer did not run, so nothing was uploaded: {cause}"),
        "it needs the `mockyard[anonymize]` extra and a spaCy English model: `pip install '<wheel or folder of the SDK>[anonymize]'`, \
         then `python -m spacy download en_core_web_sm`; MOCKYARD_PYTHON names the interpreter",
    )
}

/// For a run: the command that scrubs a JSON value for each line that it reads, and its first line.
pub fn stream(project: &Project, key: &Key, stored: &Contents) -> Result<(Command, String), Error> {
    let mut command = Command::new(project.python()?);
    command.args(["-m", "plurai.anonymize", "--stream"]);
    let stored: Vec<_> = stored.all_files().map(|(_, content)| String::from_utf8_lossy(content)).collect();
    Ok((command, json!({ "key": key.0, "stored": stored }).to_string()))
}

fn run_python(project: &Project, request: String) -> Result<Reply, Error> {
    let python = project.python()?;
    let not_run = |cause: std::io::Error| failed(&format!("{}: {cause}", python.display()));
    let mut command = Command::new(&python);
    let mut child = command
        .args(["-m", "plurai.anonymize"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(not_run)?;
    let mut input = child.stdin.take().expect("it was piped");
    // If it stops reading, its exit status says why.
    std::thread::spawn(move || input.write_all(request.as_bytes()));
    let output = child.wait_with_output().map_err(not_run)?;
    if !output.status.success() {
        return Err(failed(&words::clip(
            String::from_utf8_lossy(&output.stderr).trim().lines().last().unwrap_or("it ended without a word"),
            400,
        )));
    }
    serde_json::from_slice(&output.stdout).map_err(|cause| failed(&format!("its reply cannot be read ({cause})")))
}
