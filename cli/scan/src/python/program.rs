//! A repository's Python files, parsed, with their imports linked.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    ops::Range,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use itertools::Itertools;
use mockyard_authoring::files_under;
use mockyard_spec::{diagnostic::Diagnostic, limits};
use rayon::prelude::*;

use super::{
    Scope, statements,
    syntax::{Import, Syntax},
};

use crate::frameworks::{Framework, OTHER_FRAMEWORKS, among, is_library, root};

const OTHER_CLIENTS: &str = "ollama groq mistralai cohere together";
const LARGEST_FILE: u64 = 4 << 20;

pub struct Program {
    pub root: PathBuf,
    pub modules: Vec<Module>,
    /// The files that are not Python.
    pub other_files: Vec<String>,
    /// The root's own name, if it is a package.
    package: Option<String>,
    /// By the file's path without `.py` or `/__init__.py`.
    by_key: HashMap<String, usize>,
    folders: HashSet<String>,
}

pub struct Module {
    /// From the root.
    pub path: String,
    pub text: String,
    pub(super) imports: Vec<Import>,
    syntax: OnceLock<Syntax>,
    /// Why it could not be read, which leaves it empty.
    pub fault: Option<Diagnostic>,
    /// For each import that is the repository's own: the folder that its path starts in.
    pub(super) origins: Vec<Option<String>>,
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders that hold `path`, nearest first, down to the root.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

fn closure<'a>(mut reached: Vec<&'a Module>, next_to: impl Fn(&'a Module) -> Vec<&'a Module>) -> Vec<&'a Module> {
    let (mut seen, mut next): (HashSet<_>, _) = (reached.iter().map(|module| &module.path).collect(), 0);
    while let Some(module) = reached.get(next) {
        reached.extend(next_to(module).into_iter().filter(|found| seen.insert(&found.path)));
        next += 1;
    }
    reached
}

impl Module {
    fn read(root: &Path, path: &str) -> Self {
        let (text, imports, fault) = match Self::skim(root, path) {
            Ok((text, imports)) => (text, imports, None),
            Err(fault) => (String::new(), Vec::new(), Some(fault)),
        };
        Self { path: path.to_owned(), text, imports, syntax: OnceLock::new(), fault, origins: Vec::new() }
    }

    pub(super) fn syntax(&self) -> &Syntax {
        self.syntax.get_or_init(|| statements::parse(&self.text).expect("it parsed when it was skimmed"))
    }

    fn skim(root: &Path, path: &str) -> Result<(String, Vec<Import>), Diagnostic> {
        let skipped = |why: String, next: &str| {
            Diagnostic::error(path, format!("this file was skipped: {why}")).help(next).warning()
        };
        let unreadable = |cause: std::io::Error| skipped(cause.to_string(), "make it readable, or have git ignore it");
        if fs::metadata(root.join(path)).map_err(unreadable)?.len() > LARGEST_FILE {
            let why = format!("it is larger than {}", limits::size(LARGEST_FILE as usize));
            return Err(skipped(why, "if it defines tools, add them to the config by hand"));
        }
        let text = String::from_utf8_lossy_owned(fs::read(root.join(path)).map_err(unreadable)?);
        match statements::imports(&text) {
            Ok(imports) => Ok((text, imports)),
            Err(error) => {
                let next = "if the agent uses it, fix it and scan again";
                Err(skipped(format!("it does not parse ({})", error.error), next).at(&text, error.location.into()))
            }
        }
    }

    pub fn key(&self) -> &str {
        let key = self.path.trim_end_matches(".py");
        if key.rsplit('/').next() == Some("__init__") { parent(key) } else { key }
    }

    pub fn is_test(&self) -> bool {
        let is_sign = |part: &str| {
            ["test", "tests", "conftest.py"].contains(&part) || part.starts_with("test_") || part.ends_with("_test.py")
        };
        self.path.split('/').any(is_sign)
    }

    pub fn finding(&self, span: Range<usize>, message: String, next: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.path, message).at(&self.text, span).help(next).warning()
    }
}

impl Program {
    pub fn load(root: &Path) -> Self {
        let (python, other_files): (Vec<_>, Vec<_>) = files_under(root).partition(|path| path.ends_with(".py"));
        let modules: Vec<Module> = python.par_iter().map(|path| Module::read(root, path)).collect();

        let by_key: HashMap<_, _> =
            modules.iter().enumerate().map(|(index, module)| (module.key().to_owned(), index)).collect();
        let folders = modules.iter().flat_map(|module| ancestors(&module.path)).map(str::to_owned).collect();
        let package =
            root.file_name().and_then(|name| name.to_str()).filter(|_| by_key.contains_key("")).map(str::to_owned);
        let mut program = Self { root: root.to_owned(), modules, other_files, package, by_key, folders };
        let sources: BTreeSet<&str> = program
            .folders
            .iter()
            .map(String::as_str)
            .filter(|folder| folder.rsplit('/').next() == Some("src"))
            .collect();
        let link =
            |module: &Module| module.imports.iter().map(|import| program.origin(module, import, &sources)).collect();
        let origins: Vec<Vec<_>> = program.modules.par_iter().map(link).collect();
        program.modules.iter_mut().zip(origins).for_each(|(module, origins)| module.origins = origins);
        program
    }

    fn is_package(&self, folder: &str) -> bool {
        self.module(folder).is_some_and(|module| module.path.ends_with("__init__.py"))
    }

    fn origin(&self, module: &Module, import: &Import, sources: &BTreeSet<&str>) -> Option<String> {
        if import.level > 0 {
            return ancestors(&module.path).nth(import.level as usize - 1).map(str::to_owned);
        }
        if self.package.as_ref() == import.path.first() {
            return Some("..".to_owned());
        }
        // A script finds its neighbours even in a package, but there a library of the same name is likelier.
        let (in_package, plain): (Vec<_>, Vec<_>) = ancestors(&module.path).partition(|folder| self.is_package(folder));
        let is_known = is_library(import.path.first()?);
        let mut folders =
            plain.into_iter().chain(sources.iter().copied()).chain(in_package.into_iter().filter(|_| !is_known));
        let is_other = |key: &String| self.module(key).is_some_and(|found| !std::ptr::eq(found, module));
        folders.find(|folder| self.keys(folder, &import.path).any(|key| is_other(&key))).map(str::to_owned)
    }

    /// The key of each module on an import's path.
    fn keys<'a>(&self, origin: &str, path: &'a [String]) -> impl Iterator<Item = String> + use<'a> {
        path.iter().scan(origin.to_owned(), |key, name| {
            *key = if key == ".." { String::new() } else { join(key, name) };
            Some(key.clone())
        })
    }

    pub fn module(&self, key: &str) -> Option<&Module> {
        self.by_key.get(key).map(|index| &self.modules[*index])
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.by_key.contains_key(key) || self.folders.contains(key)
    }

    pub fn scopes<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Scope<'a>> {
        module.syntax().blocks.iter().map(move |block| Scope { program: self, module, block })
    }

    pub fn top<'a>(&'a self, module: &'a Module) -> Scope<'a> {
        Scope { program: self, module, block: &module.syntax().blocks[0] }
    }

    pub fn faults(&self) -> Vec<Diagnostic> {
        self.modules.iter().filter_map(|module| module.fault.clone()).collect()
    }

    fn imported_by<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a Module> {
        let own = module.imports.iter().zip(&module.origins);
        let imported = own.filter_map(|(import, origin)| Some(self.keys(origin.as_ref()?, &import.path))).flatten();
        let packages = ancestors(&module.path).take_while(|folder| self.is_package(folder)).map(str::to_owned);
        imported.chain(packages).filter_map(|key| self.module(&key))
    }

    /// The modules that importing `start` can run, `start` first.
    pub fn reached_from<'a>(&'a self, start: &'a Module) -> Vec<&'a Module> {
        closure(vec![start], |module| self.imported_by(module).collect())
    }

    /// The modules that use a framework or a model, themselves or through others, and those that they import.
    pub fn around_models(&self) -> Vec<&Module> {
        let is_sign = |library: String| {
            Framework::of(&library).is_some()
                || [OTHER_CLIENTS, OTHER_FRAMEWORKS].iter().any(|list| among(root(&library), list))
        };
        let users = self.modules.iter().filter(|module| module.libraries().any(is_sign)).collect();
        let importers = self
            .modules
            .iter()
            .flat_map(|module| self.imported_by(module).map(move |imported| (imported.key(), module)))
            .into_group_map();
        let users = closure(users, |module| importers.get(module.key()).cloned().unwrap_or_default());
        closure(users, |module| self.imported_by(module).collect())
            .into_iter()
            .sorted_by_key(|module| &module.path)
            .collect()
    }

    /// The folders that must be on the import path for `modules` to find each other. `..` is above the root.
    pub fn import_roots<'a>(&'a self, modules: &[&'a Module]) -> BTreeSet<&'a str> {
        let imports = modules.iter().flat_map(|module| module.imports.iter().zip(&module.origins));
        imports.filter(|(import, _)| import.level == 0).filter_map(|(_, origin)| origin.as_deref()).collect()
    }

    /// The folder to import it from, and its name there.
    pub fn import_name<'a>(&self, module: &'a Module, roots: &BTreeSet<&str>) -> (&'a str, String) {
        let levels = module.imports.iter().map(|import| import.level as usize).max().unwrap_or(0);
        let folders = || ancestors(&module.path).skip(levels.max(usize::from(module.path.ends_with("__init__.py"))));
        let root = folders()
            .find(|folder| roots.contains(folder))
            .or_else(|| folders().find(|folder| !self.is_package(folder)));
        match (root, &self.package) {
            (None, Some(package)) => ("..", join(package, module.key()).trim_end_matches('/').replace('/', ".")),
            (root, _) => {
                (root.unwrap_or(""), module.key()[root.map_or(0, str::len)..].trim_start_matches('/').replace('/', "."))
            }
        }
    }
}

impl Module {
    /// The dotted path of each import that is not the repository's own.
    pub fn libraries(&self) -> impl Iterator<Item = String> {
        self.imports
            .iter()
            .zip(&self.origins)
            .filter(|(_, origin)| origin.is_none())
            .map(|(import, _)| import.path.join("."))
    }
}
