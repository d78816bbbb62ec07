//! The interpreters that a harness runs in, each with the copy of its SDK that the binary carries.

use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
};

use mockyard_spec::files;

use super::Places;

type Sources = &'static [(&'static str, &'static str)];

const PYTHON_SDK: Sources = include!(concat!(env!("OUT_DIR"), "/python.rs"));
const NODE_SDK: Sources = include!(concat!(env!("OUT_DIR"), "/node.rs"));
/// The embedded SDK goes last on the path, so that one which is installed is the one used.
const PYTHON_BOOTSTRAP: &str =
    "import runpy, sys; sys.path.append(sys.argv.pop()); runpy.run_module('plurai.harness', run_name='__main__')";

pub enum Runtime {
    Python(PathBuf),
    Node(PathBuf),
}

impl Runtime {
    pub(super) fn program(&self) -> &Path {
        let (Self::Python(program) | Self::Node(program)) = self;
        program
    }

    pub(super) fn variable(&self) -> &'static str {
        match self {
            Self::Python(_) => "MOCKYARD_PYTHON",
            Self::Node(_) => "MOCKYARD_NODE",
        }
    }

    pub(super) fn arguments(&self, places: &Places) -> io::Result<Vec<OsString>> {
        if let Self::Python(_) = self {
            let sdk = unpack("python", PYTHON_SDK, &places.local_state, |name, text| Ok((name.into(), text.into())))?;
            return Ok(vec!["-u".into(), "-c".into(), PYTHON_BOOTSTRAP.into(), sdk.into()]);
        }
        let installed = places.root.ancestors().map(|folder| folder.join("node_modules/mockyard/dist/harness/main.js"));
        let main = match { installed }.find(|main| main.is_file()) {
            Some(main) => main,
            None => {
                let sources = [NODE_SDK, &[("package.json", r#"{ "type": "module" }"#)]].concat();
                unpack("node", &sources, &places.local_state, without_types)?.join("src/harness/main.js")
            }
        };
        Ok(vec!["--enable-source-maps".into(), main.into()])
    }
}

fn without_types(name: &str, text: &str) -> io::Result<(String, String)> {
    let Some(stem) = name.strip_suffix(".ts") else { return Ok((name.to_owned(), text.to_owned())) };
    let code = mockyard_script::compile(name, text, &[]).map_err(|found| io::Error::other(found.render(name)))?;
    Ok((format!("{stem}.js"), code))
}

fn unpack(
    language: &str,
    sources: &[(&str, &str)],
    local_state: &Path,
    prepare: impl Fn(&str, &str) -> io::Result<(String, String)>,
) -> io::Result<PathBuf> {
    let whole: String = sources.iter().flat_map(|(name, text)| [*name, text]).collect();
    let folder = local_state.join(format!("{language}-{}", &files::chunk_hash(whole.as_bytes())[..12]));
    if folder.exists() {
        return Ok(folder);
    }
    let draft = tempfile::tempdir_in(local_state)?;
    for (name, text) in sources {
        let (name, text) = prepare(name, text)?;
        let path = draft.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text))?;
    }
    // Another run may have been quicker.
    fs::rename(draft.path(), &folder).or_else(|cause| folder.exists().ok_or(cause))?;
    Ok(folder)
}
