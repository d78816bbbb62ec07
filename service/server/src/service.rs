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
use axum::{Router, serve::ListenerExt};
use mockyard_spec::team::Role;
use tokio::{net::TcpListener, sync::Semaphore};

use crate::{
    auth::{self, Auth},
    http::{self, App},
    log::{RedisLog, SessionLog, SqlLog},
    operator,
    ops::{
        environments::States,
        links,
        oidc::{OidcSettings, Provider},
    },
    quotas::Meters,
    revisions::Revisions,
    scratch::Scratch,
    sessions::Sessions,
    store::{Database, LinkKind, NewLink, Store},
    workers::Workers,
};

pub(crate) const SQLITE_FILE: &str = "mockyard.db";

#[derive(Clone, Default)]
pub struct Settings {
    pub listen: String,
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    pub redis_url: Option<String>,
    pub bootstrap_token: Option<String>,
    pub signing_key: Option<String>,
    /// What URLs in replies start with. By default, the request's own host.
    pub public_url: Option<String>,
    /// Live sessions in each workspace that has no quota of its own.
    pub max_sessions: Option<u64>,
    /// Anyone may make an account and a workspace.
    pub open_sign_up: bool,
    pub oidc: Option<OidcSettings>,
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
}

/// A service that is listening, and answers once it is run.
pub struct Server {
    service: Arc<Service>,
    listener: TcpListener,
    pub address: SocketAddr,
    /// The first workspace's token, if this start made one up.
    pub new_token: Option<String>,
    /// With it, the path of the first owner's invitation.
    pub invitation: Option<String>,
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
        let first = store.create_workspace("default", Some(&auth::hash(&token)), true).await?;
        let invitation = match first.filter(|_| settings.bootstrap_token.is_none()) {
            Some(id) => Some(operator::first_invitation(store.as_operator(&id)).await?),
            None => None,
        };
        let service = Service {
            auth: Auth::new(&signing_key).context("MOCKYARD_SIGNING_KEY cannot be used")?,
            revisions: Revisions::new(scratch),
            sessions: Sessions::new(log),
            states: States::default(),
            workers: Workers::default(),
            store,
            public_url: settings.public_url.map(|url| url.trim_end_matches('/').to_owned()),
            meters: Meters::new(settings.max_sessions),
            open_sign_up: settings.open_sign_up,
            oidc: settings.oidc.map(Provider::new).transpose().context("MOCKYARD_OIDC_ISSUER cannot be used")?,
            hashing: Arc::new(Semaphore::new(2)),
        };
        let new_token = invitation.is_some().then_some(token);
        Ok(Self { service: Arc::new(service), address: listener.local_addr()?, listener, new_token, invitation })
    }

    /// For the demo: the path of a link that signs a new owner in to the token's workspace.
    pub async fn entry_link(&self, token: &str, email: &str) -> anyhow::Result<String> {
        let actor = self.service.auth.authenticate(&self.service, token).await?;
        let link = NewLink { kind: LinkKind::Entry, role: Role::Owner, email: Some(email), made_by: None };
        Ok(links::make(self.service.store.of(&actor), link).await?.1)
    }

    /// Serves the API and `pages` until `stop`, then lets the requests under way finish.
    pub async fn run(self, pages: Router<App>, stop: impl Future<Output = ()> + Send + 'static) -> std::io::Result<()> {
        let service = self.service.clone();
        let sweeper = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(30)).await;
                service.sessions.sweep().await;
                service.store.sweep().await.ok();
            }
        });
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let served = axum::serve(listener, http::router(self.service, pages)).with_graceful_shutdown(stop).await;
        sweeper.abort();
        served
    }
}

pub(crate) async fn open_database(settings: &Settings) -> anyhow::Result<Database> {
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
    Database::sqlite(&folder.join(SQLITE_FILE))
        .await
        .with_context(|| format!("cannot open the database in {}", folder.display()))
}
