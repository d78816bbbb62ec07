//! Puts the service together, and runs it.

use std::{
    fs::{DirBuilder, File},
    net::SocketAddr,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Context;
use axum::Router;
use mockyard_spec::{limits::MIB, team::Role};
use tokio::{net::TcpListener, sync::Semaphore, task::JoinSet, time::sleep};

use crate::{
    admission::Capacity,
    auth::{self, Auth},
    chores,
    http::{self, App, Connections},
    log::{RedisLog, RedisSettings, SessionLog, SqlLog},
    operator,
    ops::{
        environments::States,
        links,
        oidc::{OidcSettings, Provider},
    },
    quotas::Meters,
    retention::Retention,
    revisions::Revisions,
    scratch::Scratch,
    sessions::Sessions,
    store::{Database, LinkKind, NewLink, Store},
    telemetry::{self, Instruments, Telemetry},
    workers::Workers,
};

pub(crate) const SQLITE_FILE: &str = "mockyard.db";

#[derive(Clone, Default)]
pub struct Settings {
    pub listen: String,
    pub data_dir: PathBuf,
    pub packs: crate::Packs,
    pub database_url: Option<String>,
    pub redis: Option<RedisSettings>,
    pub bootstrap_token: Option<String>,
    pub signing_key: Option<String>,
    /// What URLs in replies start with. By default, the request's own host.
    pub public_url: Option<String>,
    /// Live sessions in each workspace that has no quota of its own.
    pub max_sessions: Option<u64>,
    /// Anyone may make an account and a workspace.
    pub open_sign_up: bool,
    pub oidc: Option<OidcSettings>,
    pub bounds: Bounds,
    pub retention: Retention,
    pub telemetry: Telemetry,
    /// Where Prometheus may read the metrics.
    pub metrics_listen: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub requests: usize,
    pub connections: usize,
    /// By default it goes with the cores.
    pub workers: Option<usize>,
    pub cache_bytes: usize,
    /// How long it goes on serving after it is told to stop.
    pub shutdown_delay: Duration,
    /// How long it then waits for requests.
    pub shutdown_timeout: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        let (shutdown_delay, shutdown_timeout) = (Duration::ZERO, Duration::from_secs(30));
        Self {
            requests: 4_096,
            connections: 10_000,
            workers: None,
            cache_bytes: 1_024 * MIB,
            shutdown_delay,
            shutdown_timeout,
        }
    }
}

impl Settings {
    /// SQLite in `data_dir`, and nothing else.
    pub fn embedded(listen: String, data_dir: PathBuf) -> Self {
        Self { listen, data_dir, ..Self::default() }
    }
}

/// What operations work on. Only they can reach into it.
pub struct Service {
    pub(crate) store: Store,
    pub(crate) auth: Auth,
    pub(crate) revisions: Revisions,
    pub(crate) sessions: Sessions,
    pub(crate) states: States,
    pub(crate) workers: Workers,
    pub(crate) meters: Meters,
    pub(crate) public_url: Option<String>,
    pub(crate) open_sign_up: bool,
    pub(crate) oidc: Option<Provider>,
    /// Turns at hashing a password.
    pub(crate) hashing: Arc<Semaphore>,
    pub(crate) capacity: Arc<Capacity>,
    pub(crate) connections: Connections,
    pub(crate) instruments: Instruments,
    is_stopping: AtomicBool,
}

impl Service {
    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }
}

/// A service that is listening, and answers once it is run.
pub struct Server {
    service: Arc<Service>,
    settings: Settings,
    listener: TcpListener,
    metrics_listener: Option<TcpListener>,
    pub address: SocketAddr,
    pub metrics_address: Option<SocketAddr>,
    /// The first workspace's token, if this start made one up.
    pub new_token: Option<String>,
    /// With it, the path of the first owner's invitation.
    pub invitation: Option<String>,
}

impl Server {
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        // Before the store is touched, so that a token made now is sure to be shown.
        let listen =
            async |address: &str| http::listen(address).await.with_context(|| format!("cannot listen on {address}"));
        let listener = listen(&settings.listen).await?;
        let metrics_listener = match &settings.metrics_listen {
            Some(address) => Some(listen(address).await?),
            None => None,
        };
        let database = open_database(&settings).await?;
        let log = open_log(&settings, &database).await?;
        let store = Store::new(database);
        let signing_key = match settings.signing_key.clone() {
            Some(key) if key.len() < 32 => anyhow::bail!("MOCKYARD_SIGNING_KEY needs at least 32 characters"),
            Some(key) => key,
            None => store.setting_or("signing_key", &crate::random_id("key", 52)).await?,
        };
        let scratch = Scratch::claim(&settings.data_dir).context("cannot write in the data folder")?;
        let token = settings.bootstrap_token.clone().unwrap_or_else(auth::new_token);
        let first = store.create_workspace("default", Some(&auth::hash(&token)), true).await?;
        let invitation = match first.filter(|_| settings.bootstrap_token.is_none()) {
            Some(id) => Some(operator::first_invitation(store.as_operator(&id)).await?),
            None => None,
        };
        let service = Arc::new(Service {
            auth: Auth::new(&signing_key).context("MOCKYARD_SIGNING_KEY cannot be used")?,
            revisions: Revisions::new(scratch, settings.packs.clone()),
            sessions: Sessions::new(log, &store, settings.bounds.cache_bytes),
            states: States::default(),
            workers: Workers::new(settings.bounds.workers),
            store,
            public_url: settings.public_url.as_ref().map(|url| url.trim_end_matches('/').to_owned()),
            meters: Meters::new(settings.max_sessions),
            open_sign_up: settings.open_sign_up,
            oidc: settings
                .oidc
                .clone()
                .map(Provider::new)
                .transpose()
                .context("MOCKYARD_OIDC_ISSUER cannot be used")?,
            hashing: Arc::new(Semaphore::new(2)),
            capacity: Capacity::new(settings.bounds.requests),
            connections: Connections::new(settings.bounds.connections),
            instruments: settings.telemetry.instruments(),
            is_stopping: false.into(),
        });
        telemetry::watch(&service);
        let new_token = invitation.is_some().then_some(token);
        let (address, metrics_address) =
            (listener.local_addr()?, metrics_listener.as_ref().map(TcpListener::local_addr).transpose()?);
        Ok(Self { service, settings, listener, metrics_listener, address, metrics_address, new_token, invitation })
    }

    /// For the demo: the path of a link that signs a new owner in to the token's workspace.
    pub async fn entry_link(&self, token: &str, email: &str) -> anyhow::Result<String> {
        let actor = self.service.auth.authenticate(&self.service, token).await?;
        let link = NewLink { kind: LinkKind::Entry, role: Role::Owner, email: Some(email), made_by: None };
        Ok(links::make(self.service.store.of(&actor), link).await?.1)
    }

    /// Serves the API and `pages` until `stop`, then lets the requests under way finish.
    pub async fn run(self, pages: Router<App>, stop: impl Future<Output = ()>) {
        let (Self { service, settings, listener, metrics_listener, .. }, mut background) = (self, JoinSet::new());
        chores::start(&mut background, &service, settings.retention);
        if let Some(listener) = metrics_listener {
            let routes = http::metrics(settings.telemetry.clone());
            background.spawn(async move { Connections::new(16).accept(listener, routes, http::when_full()).await });
        }
        let until_unlisted = async {
            stop.await;
            tracing::info!("stopping");
            service.is_stopping.store(true, Relaxed);
            sleep(settings.bounds.shutdown_delay).await;
        };
        let accept = service.connections.accept(listener, http::router(service.clone(), pages), http::when_full());
        tokio::select! { () = accept => {}, () = until_unlisted => {} }

        let drain = async {
            service.connections.close().await;
            // Calls whose clients have hung up go on without a connection.
            while service.capacity.used() > 0 {
                sleep(Duration::from_millis(10)).await;
            }
            if let Some(marks) = &service.sessions.marks {
                sleep(crate::sessions::MARK_EVERY).await;
                marks.write().await;
            }
        };
        if tokio::time::timeout(settings.bounds.shutdown_timeout, drain).await.is_err() {
            tracing::warn!(connections = service.connections.open(), "stopped before every request was answered");
        }
        if let Err(cause) = settings.telemetry.finish().await {
            tracing::warn!(%cause, "the last telemetry was not exported");
        }
    }
}

pub(crate) async fn open_log(settings: &Settings, database: &Database) -> anyhow::Result<Box<dyn SessionLog>> {
    Ok(match &settings.redis {
        Some(redis) => Box::new(RedisLog::connect(redis).await.context("cannot use Redis (MOCKYARD_REDIS_URL)")?),
        None => Box::new(SqlLog::new(database.clone())),
    })
}

pub(crate) async fn open_database(settings: &Settings) -> anyhow::Result<Database> {
    let folder = &settings.data_dir;
    if !folder.exists() {
        // It will hold secrets, and is often made inside a repository.
        let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        created
            .and_then(|()| std::fs::write(folder.join(".gitignore"), "*\n"))
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    if let Some(url) = &settings.database_url {
        return Database::postgres(url).await.context("cannot open PostgreSQL (MOCKYARD_DATABASE_URL)");
    }
    // SQLite has no lock for migrations, and processes may share the folder.
    let lock =
        File::create(folder.join("start.lock")).with_context(|| format!("cannot write in {}", folder.display()))?;
    let _lock = crate::blocking(move || lock.lock().map(|()| lock)).await??;
    Database::sqlite(&folder.join(SQLITE_FILE))
        .await
        .with_context(|| format!("cannot open the database in {}", folder.display()))
}
