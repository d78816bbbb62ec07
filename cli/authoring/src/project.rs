//! `plurai_sim/` itself, and which of its saved environments a command works in.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mockyard_spec::{files, words};

use crate::{Error, Folder, gitignore, read_text, remove, write};

pub(crate) const NAME: &str = "plurai_sim";
const ENVS: &str = "envs";
const ACTIVE: &str = ".active-env";

#[derive(Clone)]
pub struct Project {
    /// As the user would type it from the working directory.
    path: PathBuf,
    /// The saved environment that `--dir` or the working directory is in.
    entered: Option<String>,
}

impl Project {
    /// The folder given, or the nearest one at or above the working directory.
    pub fn find(given: Option<&Path>) -> Result<Self, Error> {
        let here = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
        let is_project = |path: &PathBuf| {
            path.join(files::CONFIG).is_file()
                || (path.join(ENVS).is_dir() && (path.ends_with(NAME) || !Self::at(Some(path)).saved().is_empty()))
        };
        let at = |place: &Path| [place.to_owned(), place.join(NAME)].into_iter().find(is_project);
        let found = match given {
            Some(given) => {
                at(&here.join(given)).ok_or_else(|| format!("there is no {} in {}", files::CONFIG, given.display()))
            }
            None => here
                .ancestors()
                .find_map(at)
                .ok_or_else(|| format!("there is no {NAME}/{} in {} or above it", files::CONFIG, here.display())),
        };
        let found =
            found.map_err(|message| Error::refused(message, "run `mockyard init`, or name the folder with `--dir`"))?;
        let envs = found.parent().filter(|parent| parent.ends_with(Path::new(NAME).join(ENVS)));
        let entered = envs.and(found.file_name()).map(|name| name.to_string_lossy().into_owned());
        let path = envs.and_then(Path::parent).unwrap_or(&found);
        Ok(Self { path: path.trim_prefix(&here).to_owned(), entered })
    }

    /// One that need not exist yet.
    pub fn at(given: Option<&Path>) -> Self {
        Self { path: given.unwrap_or(Path::new(NAME)).to_owned(), entered: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds `plurai_sim/`.
    pub fn root(&self) -> Result<PathBuf, Error> {
        let absolute = self.path.join(".").canonicalize().map_err(Error::io("read", &self.path))?;
        Ok(absolute.parent().unwrap_or(&absolute).to_owned())
    }

    /// `plurai_sim/` from the filesystem's root, whether or not it exists yet.
    pub fn absolute(&self) -> Result<PathBuf, Error> {
        let absolute = std::path::absolute(self.path.join(".")).map_err(Error::io("read", &self.path))?;
        let beside_parent = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        Ok(absolute.canonicalize().ok().or_else(beside_parent).unwrap_or(absolute))
    }

    /// `.plurai/`, for what stays on this machine.
    pub fn local_state(&self) -> Result<PathBuf, Error> {
        let state = self.root()?.join(".plurai");
        if !state.join(".gitignore").exists() {
            write(&state.join(".gitignore"), "*\n")?;
        }
        Ok(state)
    }

    /// MOCKYARD_PYTHON, else the project's virtual environment, else `python3`.
    pub fn python(&self) -> Result<PathBuf, Error> {
        Self::python_for(&self.root()?)
    }

    pub fn python_for(root: &Path) -> Result<PathBuf, Error> {
        let environments = [root.join(".venv"), root.join("venv")].into_iter().chain(path_in("VIRTUAL_ENV"));
        let own = || environments.map(|environment| environment.join("bin/python")).find(|python| python.is_file());
        Self::program("MOCKYARD_PYTHON", || own().unwrap_or_else(|| "python3".into()))
    }

    /// The one that `variable` names, else the usual one.
    pub fn program(variable: &str, usual: impl FnOnce() -> PathBuf) -> Result<PathBuf, Error> {
        match path_in(variable).unwrap_or_else(usual) {
            // It is started in another directory. A bare name is for PATH to find.
            path if path.components().count() > 1 => std::path::absolute(&path).map_err(Error::io("read", &path)),
            name => Ok(name),
        }
    }

    /// Says whether the repository's `.gitignore` had to change.
    pub fn update_gitignore(&self) -> Result<bool, Error> {
        let root = self.root()?;
        let has_usual_name = root.join(NAME).canonicalize().ok() == self.path.join(".").canonicalize().ok();
        Ok(gitignore::update(&root)? | (!has_usual_name && gitignore::update_inside(&self.path)?))
    }

    /// The saved environments, by name.
    pub fn saved(&self) -> Vec<Folder> {
        let entries = fs::read_dir(self.path.join(ENVS)).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names.iter().filter_map(|name| self.place_for(name).ok()).filter(Folder::exists).collect()
    }

    /// The one that `env switch` chose, if it is still there.
    pub fn active(&self) -> Result<Option<Folder>, Error> {
        let name = read_text(&self.path.join(ACTIVE))?;
        Ok(name.and_then(|name| self.place_for(name.trim()).ok()).filter(Folder::exists))
    }

    /// The folder that commands work in.
    pub fn working(&self, chosen: Option<&str>) -> Result<Folder, Error> {
        if let Some(name) = chosen.or(self.entered.as_deref()) {
            return self.named(name);
        }
        match (self.active()?, &self.saved()[..]) {
            (Some(active), _) => Ok(active),
            (None, []) => Ok(self.unsaved()),
            (None, [only]) => Ok(only.clone()),
            (None, several) => Err(Error::refused(
                format!(
                    "no environment is active, and there are several: {}",
                    words::all_of(several.iter().map(Folder::name))
                ),
                "run `mockyard env switch NAME`, or pass `--env NAME`",
            )),
        }
    }

    /// `plurai_sim/` as a folder of files, as it is used when nothing has been saved.
    pub fn unsaved(&self) -> Folder {
        Folder { path: self.path.clone(), name: None, project: self.clone() }
    }

    pub fn named(&self, name: &str) -> Result<Folder, Error> {
        let unknown = || {
            let saved = self.saved();
            let hint = if saved.is_empty() {
                "none has been saved yet; see `mockyard env save`".to_owned()
            } else {
                words::suggest(name, saved.iter().map(Folder::name))
            };
            Error::refused(format!("there is no saved environment `{name}`"), hint)
        };
        Some(self.place_for(name)?).filter(Folder::exists).ok_or_else(unknown)
    }

    /// Where an environment of this name is, or would be.
    pub fn place_for(&self, name: &str) -> Result<Folder, Error> {
        let refused = |hint: &str| {
            Err(Error::refused(format!("`{}` cannot be an environment's name", words::clip(name, 80)), hint))
        };
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
        let path = self.path.join(ENVS).join(name);
        if !is_plain || name.len() > 64 {
            refused("use up to 64 letters, digits, `_`, `-` and `.`, starting with a letter or a digit")
        } else if gitignore::ignores_folder(name) {
            refused("git is told to ignore folders of that name")
        } else if path.is_symlink() || self.path.join(ENVS).is_symlink() {
            refused("its folder is a link to somewhere else")
        } else {
            Ok(Folder { path, name: Some(name.to_owned()), project: self.clone() })
        }
    }

    /// Writes this machine's handles. `live` is the environment's id and URL, if it has them.
    pub fn activate(&self, name: Option<&str>, live: Option<(&str, &str)>) -> Result<(), Error> {
        let (env_id, url) = live.unzip();
        [(ACTIVE, name), (".env_id", env_id), (".mock_service_url", url)].into_iter().try_for_each(|(file, value)| {
            match value {
                Some(value) => write(&self.path.join(file), format!("{value}\n")),
                None => remove(&self.path.join(file)),
            }
        })
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
