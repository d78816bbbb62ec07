use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
};

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;

use super::{
    Api, Project,
    project::{Ran, mockyard},
};

pub const TOKEN: &str = "the-owner-token";

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Embedded,
    PostgresAndRedis,
    PostgresAlone,
    RedisAlone,
}

impl Store {
    pub fn redis_url() -> String {
        std::env::var("MOCKYARD_TEST_REDIS_URL").expect("run the tests with tests/run, which starts Redis")
    }

    /// The variables that select it, with a database of the test's own.
    pub fn variables(self) -> Vec<(&'static str, String)> {
        let mut variables = vec![("MOCKYARD_BOOTSTRAP_TOKEN", TOKEN.to_owned())];
        if matches!(self, Self::PostgresAndRedis | Self::PostgresAlone) {
            let url = std::env::var("MOCKYARD_TEST_DATABASE_URL")
                .expect("run the tests with tests/run, which starts PostgreSQL");
            let name = format!("test_{}", rand::random::<u64>());
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                PgConnection::connect(&url)
                    .await
                    .unwrap()
                    .execute(AssertSqlSafe(format!("CREATE DATABASE {name}")))
                    .await
                    .unwrap();
            });
            variables.push(("MOCKYARD_DATABASE_URL", format!("{}/{name}", url.rsplit_once('/').unwrap().0)));
        }
        if matches!(self, Self::PostgresAndRedis | Self::RedisAlone) {
            variables.push(("MOCKYARD_REDIS_URL", Self::redis_url()));
        }
        variables
    }
}

/// One process of the service.
pub struct Service {
    pub url: String,
    /// What it printed when it was ready.
    pub greeting: Value,
    process: Child,
    pub data_dir: Arc<TempDir>,
    pub variables: Vec<(&'static str, String)>,
}

impl Service {
    pub fn start(store: Store) -> Self {
        Self::start_with(store.variables())
    }

    pub fn start_with(variables: Vec<(&'static str, String)>) -> Self {
        Self::launch("serve", variables, Arc::new(TempDir::new().unwrap()))
    }

    pub fn launch(command: &str, variables: Vec<(&'static str, String)>, data_dir: Arc<TempDir>) -> Self {
        let mut serve = mockyard();
        serve.args([command, "--json", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data_dir.path());
        if variables.iter().any(|(name, _)| *name == "MOCKYARD_LOG") {
            serve.stderr(std::fs::File::create(data_dir.path().join("log")).unwrap());
        }
        let mut process =
            serve.env("MOCKYARD_LOG", "error").envs(variables.clone()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let greeting: Value = serde_json::from_str(&line).unwrap();
        Self { url: greeting["url"].as_str().expect(&line).into(), greeting, process, data_dir, variables }
    }

    pub fn replica(&self) -> Self {
        Self::launch("serve", self.variables.clone(), self.data_dir.clone())
    }

    /// With SIGKILL. It comes back on another port.
    pub fn restart(&mut self) {
        self.kill();
        *self = self.replica();
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -TERM {}", self.process.id())]).status().unwrap().success()
        );
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.process.wait().unwrap()
    }

    /// The process ids of its handler workers.
    pub fn workers(&self) -> Vec<String> {
        let stats = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| std::fs::read_to_string(entry.ok()?.path().join("stat")).ok());
        let own = |stat: String| {
            let (id, mut rest) = (stat.split(' ').next()?.to_owned(), stat.rsplit_once(") ")?.1.split(' '));
            (rest.next()? != "Z" && rest.next()? == self.process.id().to_string()).then_some(id)
        };
        stats.filter_map(own).collect()
    }

    pub fn api(&self) -> Api {
        Api::new(&self.url, TOKEN)
    }

    pub fn run(&self, project: &Project, arguments: &[&str]) -> Ran {
        self.run_as(TOKEN, project, arguments)
    }

    #[track_caller]
    pub fn deploy(&self, project: &Project) -> Api {
        Api::new(self.run(project, &["deploy", "--json"]).json(0)["url"].as_str().unwrap(), TOKEN)
    }

    /// The token of a second workspace.
    pub fn stranger(&self) -> String {
        self.operate(&["create", "other"])["token"].as_str().unwrap().into()
    }

    /// One of the operator's `workspace` commands.
    #[track_caller]
    pub fn operate(&self, arguments: &[&str]) -> Value {
        let mut command = mockyard();
        command
            .arg("workspace")
            .args(arguments)
            .args(["--json", "--public-url", &self.url, "--data-dir"])
            .arg(self.data_dir.path());
        let output = command.envs(self.variables.clone()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// `/api/v1`, with this token.
    pub fn as_holder(&self, token: &str) -> Api {
        Api::new(&self.url, token).at("/api/v1")
    }

    pub fn run_as(&self, token: &str, project: &Project, arguments: &[&str]) -> Ran {
        project.run_with(&[("MOCKYARD_URL", &self.url), ("MOCKYARD_TOKEN", token)], arguments)
    }

    /// What it has logged, if it was started with MOCKYARD_LOG.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.data_dir.path().join("log")).unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}
