//! Puts the service together, and runs it.

use std::{
    fs::{DirBuilder, File},
    net::SocketAddr,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::{
    auth::{self, Auth},
    http,
    log::{RedisLog, SessionLog, SqlLog},
    ops::environments::States,
    revisions::Revisions,
    scratch::Scratch,
    sessions::Sessions,
    store::{Database, Store},
    workers::Workers,
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub listen: String,
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    pub redis_url: Option<String>,
    pub bootstrap_token: Option<String>,
    pub signing_key: Option<String>,
    /// What URLs in replies start with. By default, the request's own host.
    pub public_url: Option<String>,
    /// Live sessions in one workspace.
    pub max_sessions: Option<u64>,
}

impl Settings {
    /// SQLite in `data_dir`, and nothing else.
    pub fn embedded(listen: String, data_dir: PathBuf) -> Self {
        let (database_url, redis_url, bootstrap_token, signing_key, public_url, max_sessions) = Default::default();
        Self { listen, data_dir, database_url, redis_url, bootstrap_token, signing_key, public_url, max_sessions }
    }
}

pub struct Service {
    pub store: Store,
    pub auth: Auth,
    pub revisions: Revisions,
    pub sessions: Sessions,
    pub states: States,
    pub workers: Workers,
    pub public_url: Option<String>,
    pub max_sessions: Option<u64>,
}

/// A service that is listening, and answers once it is run.
pub struct Server {
    service: Arc<Service>,
    listener: TcpListener,
    pub address: SocketAddr,
    /// The first workspace's token, if this start made one up.
    pub new_token: Option<String>,
}

impl Server {
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        // Before the store is touched, so that a token made now is sure to be shown.
        let listener = TcpListener::bind(&settings.listen)
            .await
            .with_context(|| format!("cannot listen on {}", settings.listen))?;
        let database = open_database(&settings).await?;
        let log: Box<dyn SessionLog> = match &settings.redis_url {
            Some(url) => Box::new(RedisLog::connect(url).await.context("cannot reach Redis (MOCKYARD_REDIS_URL)")?),
            None => Box::new(SqlLog::new(database.clone())),
        };
        let store = Store::new(database);
        let signing_key = match settings.signing_key {
            Some(key) if key.len() < 32 => anyhow::bail!("MOCKYARD_SIGNING_KEY needs at least 32 characters"),
            Some(key) => key,
            None => store.setting_or("signing_key", &crate::random_id("key", 52)).await?,
        };
        let scratch = Scratch::claim(&settings.data_dir).context("cannot write in the data folder")?;
        let token = settings.bootstrap_token.clone().unwrap_or_else(auth::new_token);
        let is_new = store.create_workspace("default", &auth::hash(&token), true).await?.is_some();
        let service = Service {
            auth: Auth::new(&signing_key).context("MOCKYARD_SIGNING_KEY cannot be used")?,
            revisions: Revisions::new(scratch),
            sessions: Sessions::new(log),
            states: States::default(),
            workers: Workers::default(),
            store,
            public_url: settings.public_url.map(|url| url.trim_end_matches('/').to_owned()),
            max_sessions: settings.max_sessions,
        };
        let new_token = (is_new && settings.bootstrap_token.is_none()).then_some(token);
        Ok(Self { service: Arc::new(service), address: listener.local_addr()?, listener, new_token })
    }

    /// Serves until `stop`, then lets the requests under way finish.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> std::io::Result<()> {
        let service = self.service.clone();
        let sweeper = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(30)).await;
                service.sessions.sweep().await;
            }
        });
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let served = axum::serve(listener, http::router(self.service)).with_graceful_shutdown(stop).await;
        sweeper.abort();
        served
    }
}

/// For an operator: a new workspace's id and its owner's token.
pub async fn create_workspace(settings: &Settings, name: &str) -> anyhow::Result<(String, String)> {
    let (store, token) = (Store::new(open_database(settings).await?), auth::new_token());
    let id =
        store.create_workspace(name, &auth::hash(&token), false).await?.context("the workspace was not created")?;
    Ok((id, token))
}

async fn open_database(settings: &Settings) -> anyhow::Result<Database> {
    let folder = &settings.data_dir;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    if let Some(url) = &settings.database_url {
        return Database::postgres(url).await.context("cannot open PostgreSQL (MOCKYARD_DATABASE_URL)");
    }
    // SQLite has no lock for migrations, and processes may share the folder.
    let lock =
        File::create(folder.join("start.lock")).with_context(|| format!("cannot write in {}", folder.display()))?;
    let _lock = crate::blocking(move || lock.lock().map(|()| lock)).await??;
    Database::sqlite(&folder.join("mockyard.db"))
        .await
        .with_context(|| format!("cannot open the database in {}", folder.display()))
}
