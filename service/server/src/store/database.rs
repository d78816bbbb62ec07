//! SQLite or PostgreSQL, behind one pool, so that each query is written once.

use std::{path::Path, sync::Arc, time::Duration};

use sqlx::{
    Any, AnyConnection, AnyPool, ConnectOptions, Connection, Executor, Transaction, any::AnyPoolOptions,
    sqlite::SqliteConnectOptions,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::deadline::{Within, within};

const READ_LIMIT: Duration = Duration::from_secs(10);
/// Deleting an environment deletes all its runs.
const WRITE_LIMIT: Duration = Duration::from_secs(60);
const PING_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Database {
    pool: AnyPool,
    /// SQLite has one writer, and its own waiting is unfair: a busy writer starves the rest.
    write_turn: Option<Arc<Mutex<()>>>,
}

pub struct Writing {
    transaction: Transaction<'static, Any>,
    _turn: Option<OwnedMutexGuard<()>>,
}

impl Database {
    pub async fn sqlite(path: &Path) -> anyhow::Result<Self> {
        let url =
            SqliteConnectOptions::new().filename(std::path::absolute(path)?).create_if_missing(true).to_url_lossy();
        let options = AnyPoolOptions::new().max_connections(6).test_before_acquire(false).after_connect(|connection, _| {
            // In WAL mode, NORMAL survives a killed process; a power cut may lose the last commits.
            let pragmas = "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000";
            Box::pin(async move { connection.execute(pragmas).await.map(drop) })
        });
        Self::open(options, url.as_str(), Some(Arc::default())).await
    }

    pub async fn postgres(url: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(url.starts_with("postgres"), "the URL must start with postgres://");
        // Only a connection that has sat idle is worth a round trip to test. An error drops it without a goodbye.
        let options =
            AnyPoolOptions::new().max_connections(10).test_before_acquire(false).before_acquire(|connection, about| {
                Box::pin(async move {
                    if about.idle_for < Duration::from_secs(1) { Ok(true) } else { answers(connection).await }
                })
            });
        // The pool's own test of a returned connection would wait for ever.
        let options = options.after_release(|connection, _| Box::pin(answers(connection)));
        Self::open(options, url, None).await
    }

    async fn open(options: AnyPoolOptions, url: &str, write_turn: Option<Arc<Mutex<()>>>) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let pool = options.acquire_timeout(Duration::from_secs(5)).connect(url).await?;
        sqlx::migrate!("../../migrations").run(&pool).await?;
        Ok(Self { pool, write_turn })
    }

    pub fn reader(&self) -> Within<&AnyPool> {
        Within(READ_LIMIT, &self.pool)
    }

    pub fn is_sqlite(&self) -> bool {
        self.write_turn.is_some()
    }

    /// For reading all of it as of one instant.
    pub async fn snapshot(&self) -> sqlx::Result<Transaction<'static, Any>> {
        self.pool
            .begin_with(if self.is_sqlite() { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" })
            .await
    }

    /// Of SQLite: whether its file is whole.
    pub async fn is_sound(&self) -> sqlx::Result<bool> {
        Ok(sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)").fetch_one(&self.pool).await? == "ok")
    }

    /// Of SQLite: leaves all of it in its one file.
    pub async fn close(&self) -> sqlx::Result<()> {
        self.pool.execute("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        self.pool.close().await;
        Ok(())
    }

    pub async fn write(&self) -> sqlx::Result<Writing> {
        let (turn, begin) = match &self.write_turn {
            Some(turn) => (Some(turn.clone().lock_owned().await), "BEGIN IMMEDIATE"),
            None => (None, "BEGIN"),
        };
        let limit = if self.is_sqlite() { WRITE_LIMIT } else { READ_LIMIT };
        Ok(Writing { transaction: within(limit, self.pool.begin_with(begin)).await?, _turn: turn })
    }
}

async fn answers(connection: &mut AnyConnection) -> sqlx::Result<bool> {
    within(PING_LIMIT, connection.ping()).await.map(|()| true)
}

impl Writing {
    pub fn connection(&mut self) -> Within<&mut AnyConnection> {
        Within(WRITE_LIMIT, self.unhurried())
    }

    /// For the operator's own work, which takes as long as it takes.
    pub fn unhurried(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        within(WRITE_LIMIT, self.transaction.commit()).await
    }
}
