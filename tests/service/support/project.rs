use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

/// A repository with a `plurai_sim` folder.
pub struct Project {
    pub root: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The binary, with nothing of this machine's environment.
pub fn mockyard() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mockyard"));
    command.env_clear();
    command
}

impl Project {
    pub fn repository() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
    }

    pub fn empty() -> Self {
        Self { root: TempDir::new().unwrap() }
    }

    pub fn new(config: &str) -> Self {
        Self::empty().with("plurai.config.yaml", config)
    }

    pub fn copy_of(folder: &Path) -> Self {
        let project = Self::empty();
        for inner in ["", "records"] {
            for file in
                fs::read_dir(folder.join(inner)).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file())
            {
                project.write(Path::new(inner).join(file.file_name()), fs::read(file.path()).unwrap());
            }
        }
        fs::remove_file(project.path("plurai.env.yaml")).ok();
        project
    }

    pub fn billing() -> Self {
        Self::copy_of(&Self::repository().join("examples/billing/plurai_sim"))
    }

    /// Billing with evals, a corpus, a trace and a document, to be uploaded raw.
    pub fn full() -> Self {
        let project = Self::billing()
            .with("evals.yaml", "- never_says: stupid\n")
            .with("traces/brief.md", "Callers ask for refunds.");
        project.edit("plurai.config.yaml", "project: billing\n", "project: billing\nanonymize: false\n");
        project
            .with("rag_corpus/refunds.md", "A refund takes five days.")
            .with("doc_examples/scan.png", b"\x89PNG\r\n\xff")
    }

    /// Each function of `source` is a tool, taking the function's own parameters.
    pub fn of_handlers(world_state: &str, source: &str) -> Self {
        let names = source.lines().filter_map(|line| Some(line.strip_prefix("def ")?.split_once("(world")?.0));
        let tools: String = names.map(|name| format!("  {name}:\n")).collect();
        Self::new(&format!("tools:\n{tools}world_state:{world_state}")).with("mocks.star", source)
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("plurai_sim").join(file)
    }

    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn with(self, file: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(file, content);
        self
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        assert!(self.read(file).contains(from));
        self.write(file, self.read(file).replace(from, to));
    }

    /// Git, with none of this machine's settings. Returns what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(&self.root).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        let output =
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments).output().unwrap();
        assert!(output.status.success() || arguments[0] == "check-ignore", "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "change"]);
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with(&[], arguments)
    }

    pub fn run_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
        let output =
            mockyard().current_dir(&self.root).envs(variables.iter().copied()).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn check(&self) -> Value {
        self.run(&["check", "--json"]).json(0)
    }

    /// What `check` says of an invalid folder.
    #[track_caller]
    pub fn errors(&self) -> String {
        let ran = self.run(&["check"]);
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""), "{ran:?}");
        ran.stderr
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}
