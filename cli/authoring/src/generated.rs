//! A folder as `generate` would leave it. `artifacts/suite.json` has a hash of each file, function, scenario and check
//! that it wrote: what still has that hash may be replaced, and all else is the user's.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    files::{self, Files},
    json,
    read::Source,
    scenario,
    sets::SetKind,
    words,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Contents, Error, Folder, credentials::is_credentials_file, read_text, yaml};

const LEDGER: &str = "artifacts/suite.json";
/// In place of a block's name, for a file that is written whole.
const WHOLE: &str = "";

type Hashes = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
struct Ledger {
    written: BTreeMap<String, Hashes>,
    /// Of the files that say what to generate, when the suite was last made from them.
    #[serde(default)]
    inputs: Hashes,
}

impl Ledger {
    /// Without one, everything counts as the user's.
    fn read(folder: &Folder) -> Result<Self, Error> {
        Ok(folder.read_text(LEDGER)?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }
}

/// Of what each says, so that a comment or a line ending changes none.
fn input_hashes(revision: &Files) -> Hashes {
    let said = |name: &str| Some(revision.source(name)?.ok()?.whole().yaml().ok()?.to_string());
    let structured = files::INPUTS.into_iter().filter(|name| name.ends_with(".yaml"));
    structured.filter_map(|name| Some((name.to_owned(), hash(&said(name)?)))).collect()
}

/// A warning for each input that has been edited since the suite was made from it.
pub fn outdated(folder: &Folder, revision: &Files) -> Vec<Diagnostic> {
    let (then, now) = (Ledger::read(folder).unwrap_or_default().inputs, input_hashes(revision));
    let edited = then.iter().filter(|(name, hash)| now.get(*name).is_some_and(|now| now != *hash));
    let message = "this file has changed since the suite was generated from it";
    edited.map(|(name, _)| Diagnostic::error(name, message).help("run `mockyard generate`").warning()).collect()
}

#[derive(Clone, Copy)]
pub enum Blocks {
    /// Starlark's top-level `def`s, by name.
    Functions,
    /// A YAML list's items, by `id`.
    Items,
}

pub struct Draft {
    folder: Folder,
    before: Contents,
    pub contents: Contents,
    pub kept: Vec<String>,
    ledger: Ledger,
    changed: BTreeSet<String>,
    artifacts: BTreeMap<String, String>,
}

fn hash(text: &str) -> String {
    files::chunk_hash(text.trim().as_bytes())[..16].to_owned()
}

/// Where an entity type's records go. A name such as `secret` would be taken for a file of credentials, and never uploaded.
pub fn records_path(name: &str, ending: &str) -> String {
    let usual = format!("records/{}{ending}", words::squash(name));
    if is_credentials_file(usual.as_ref()) { format!("records/type-{}{ending}", &hash(name)[..6]) } else { usual }
}

impl Blocks {
    /// Pieces that add up to the text. The comments just above a block are part of it.
    fn split(self, text: &str) -> Vec<String> {
        let (mut blocks, mut above) = (vec![String::new()], String::new());
        for line in text.split_inclusive('\n') {
            above += line;
            let starts = match self {
                Self::Functions => line.starts_with(|letter: char| letter.is_alphabetic() || letter == '_'),
                Self::Items => line.starts_with("- ") || line.trim_end() == "-",
            };
            blocks.extend(starts.then(String::new));
            if !line.starts_with('#') {
                blocks.last_mut().into_iter().for_each(|block| *block += &std::mem::take(&mut above));
            }
        }
        blocks.into_iter().chain([above]).collect()
    }

    fn name(self, block: &str) -> Option<String> {
        match self {
            Self::Functions => {
                Some(block.lines().find_map(|line| line.strip_prefix("def "))?.split('(').next()?.trim().to_owned())
            }
            Self::Items => json::scalar_text(&yaml::parse(block)?[0]["id"]).map(Into::into),
        }
    }
}

impl Draft {
    pub fn open(folder: &Folder) -> Result<Self, Error> {
        let ledger = Ledger::read(folder)?;
        let (contents, (kept, changed, artifacts)) = (folder.read()?, Default::default());
        Ok(Self { folder: folder.clone(), before: contents.clone(), contents, kept, ledger, changed, artifacts })
    }

    pub fn source(&self, name: &str) -> Result<Option<Source>, Error> {
        source_in(&self.contents, name)
    }

    pub fn without_suite(&self) -> Contents {
        let mut contents = self.contents.clone();
        contents.sets.retain(|kind, _| kind.folder().is_some());
        contents
    }

    /// The first of `names` that exists, else the first.
    pub fn list_file(&self, names: &[&'static str]) -> &'static str {
        names.iter().find(|name| self.contents.all_files().any(|(held, _)| held == *name)).unwrap_or(&names[0])
    }

    pub fn scenarios_outside(&self, name: &str) -> scenario::Scenarios {
        let mut others = self.contents.sets.get(&SetKind::ScenarioSet).cloned().unwrap_or_default();
        others.0.remove(name);
        scenario::read(&others, &mut Diagnostics::default(), |_, _, _| {})
    }

    /// Whether the file is absent, or just as it was generated.
    pub fn may_replace(&self, name: &str) -> bool {
        match read_text(&self.folder.path().join(name)) {
            Ok(Some(text)) => {
                self.ledger.written.get(name).and_then(|hashes| hashes.get(WHOLE))
                    == Some(&hash(&text.replace("\r\n", "\n")))
            }
            unread => unread.is_ok(),
        }
    }

    /// Says whether it has been edited since it was generated.
    pub fn note_if_edited(&mut self, name: &str) {
        self.kept.extend(self.ledger.written.contains_key(name).then(|| name.to_owned()));
    }

    pub fn put_file(&mut self, name: &str, text: String) {
        self.ledger.written.insert(name.to_owned(), Hashes::from([(WHOLE.to_owned(), hash(&text))]));
        self.put(name, text);
    }

    /// For a file that stays the user's.
    pub fn put(&mut self, name: &str, text: String) {
        self.changed.insert(name.to_owned());
        self.contents.insert(name, text.into());
    }

    /// Notes that the scenarios and the evals now follow the inputs.
    pub fn mark_current(&mut self) {
        self.ledger.inputs = input_hashes(&self.contents.revision);
    }

    pub fn put_artifact(&mut self, name: &str, text: String) {
        self.artifacts.insert(format!("artifacts/{name}"), text);
    }

    /// Takes the unedited blocks out, until others are put.
    pub fn withdraw(&mut self, name: &str, kind: Blocks) -> Result<(), Error> {
        let (text, ..) = self.merged(name, kind, IndexMap::new())?;
        self.contents.insert(name, text.into());
        Ok(())
    }

    pub fn put_items(&mut self, name: &str, items: &IndexMap<String, Value>) -> Result<(), Error> {
        self.put_blocks(name, Blocks::Items, items.iter().map(|(id, item)| (id.clone(), yaml::item(item))).collect())
    }

    pub fn put_blocks(&mut self, name: &str, kind: Blocks, blocks: IndexMap<String, String>) -> Result<(), Error> {
        let (text, hashes, edited) = self.merged(name, kind, blocks)?;
        if matches!(kind, Blocks::Items)
            && !hashes.is_empty()
            && !yaml::parse(&text).is_some_and(|list| list.is_array() || list.is_null())
        {
            source_in(&self.before, name)?.map(|source| source.whole().yaml()).transpose()?;
            return Err(Error::refused(
                format!("nothing can be added to {name}"),
                "start each of its items with `- `, at the start of a line",
            ));
        }
        self.kept.extend(edited.into_iter().map(|block| format!("{name}: {block}")));
        if !text.is_empty() || source_in(&self.before, name)?.is_some() {
            self.ledger.written.insert(name.to_owned(), hashes);
            self.put(name, text);
        }
        Ok(())
    }

    /// Adds items that are the user's from the start. One whose `id` is there already is left out.
    pub fn add_items(&mut self, name: &str, items: &IndexMap<String, Value>) -> Result<(), Error> {
        self.ledger.written.remove(name);
        self.put_items(name, items)
    }

    /// The file's new text, the hashes to remember, and the names of the blocks that have been edited.
    fn merged(
        &self,
        name: &str,
        kind: Blocks,
        mut wanted: IndexMap<String, String>,
    ) -> Result<(String, Hashes, Vec<String>), Error> {
        let before = source_in(&self.before, name)?
            .map(|source| source.text)
            .filter(|text| !text.trim().is_empty() && text.trim() != "[]");
        let known = self.ledger.written.get(name).filter(|_| before.is_some()).cloned().unwrap_or_default();
        let (mut text, mut hashes, mut edited) = (String::new(), known.clone(), Vec::new());
        let append = |text: &mut String, block: &str| {
            let gap = if text.is_empty() || text.ends_with("\n\n") {
                ""
            } else if text.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            *text += &format!("{gap}{}\n", block.trim_end());
        };
        for block in kind.split(&before.unwrap_or_default()) {
            let own_name = kind.name(&block).unwrap_or_default();
            let new = wanted.swap_remove(&own_name);
            if known.get(&own_name) != Some(&hash(&block)) {
                edited.extend(known.contains_key(&own_name).then_some(own_name));
                text += &block;
                continue;
            }
            hashes.remove(&own_name);
            if let Some(new) = new {
                hashes.insert(own_name, hash(&new));
                text += &format!("{}{}", new.trim_end(), &block[block.trim_end().len()..]);
            }
        }
        // One that was written and is gone has been deleted, which is an edit too.
        for (own_name, block) in wanted.into_iter().filter(|(own_name, _)| !known.contains_key(own_name)) {
            hashes.insert(own_name, hash(&block));
            append(&mut text, &block);
        }
        Ok((text, hashes, edited))
    }

    /// Returns the files that have changed.
    pub fn save_files(&self) -> Result<Vec<String>, Error> {
        let text = |contents: &Contents, name: &String| {
            contents.all_files().find(|(held, _)| *held == name).map(|(_, text)| text.clone())
        };
        let changed = self.changed.iter().filter(|name| text(&self.before, name) != text(&self.contents, name));
        changed
            .map(|name| self.folder.write(name, text(&self.contents, name).unwrap_or_default()).map(|()| name.clone()))
            .collect()
    }

    /// The same, with the artifacts and the ledger.
    pub fn save(mut self, coverage: &impl Serialize) -> Result<Vec<String>, Error> {
        let written = self.save_files()?;
        let ledger =
            json!({ "format": 1, "written": self.ledger.written, "inputs": self.ledger.inputs, "coverage": coverage });
        self.artifacts.insert(LEDGER.to_owned(), format!("{ledger:#}\n"));
        self.artifacts.iter().try_for_each(|(name, text)| self.folder.write(name, text))?;
        Ok(written)
    }
}

fn source_in(contents: &Contents, name: &str) -> Result<Option<Source>, Error> {
    Ok(contents
        .all_files()
        .find(|(held, _)| *held == name)
        .map(|(_, bytes)| Source::decode(name, bytes))
        .transpose()?)
}
