//! One connection to a Redis server, or to each node of a Cluster.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Context;
use redis::{
    Client, ClientTlsConfig, Cmd, ConnectionAddr, ConnectionInfo, FromRedisValue, InfoDict, IntoConnectionInfo,
    Pipeline, RedisResult, TlsCertificates,
    aio::{ConnectionManager, ConnectionManagerConfig},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
    cluster_routing::{MultipleNodeRoutingInfo, RoutingInfo},
    io::tcp::TcpSettings,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct RedisSettings {
    /// One URL, or those of several nodes of a Cluster with commas between them.
    pub urls: String,
    pub ca_file: Option<PathBuf>,
    /// A certificate and its key.
    pub client_files: Option<(PathBuf, PathBuf)>,
    pub no_wait: bool,
}

enum Dialer {
    Single(Box<Client>, Arc<AtomicU64>),
    Cluster(Box<ClusterClient>),
}

/// Makes connections.
pub struct Endpoint {
    dialer: Dialer,
    /// Counts the signs that Redis may have restarted or failed over.
    pub upsets: Arc<AtomicU64>,
}

/// To one server. After a failover its address leads to another, while a socket that is open stays with the old one.
struct Line {
    client: Client,
    /// Counts the signs of that, on all the endpoint's lines.
    moves: Arc<AtomicU64>,
    /// With the count when it was dialled.
    dialled: Mutex<(u64, ConnectionManager)>,
}

impl Line {
    async fn run<T: FromRedisValue>(&self, pipeline: &Pipeline) -> RedisResult<T> {
        let (moves, mut connection) = {
            let (moves, mut dialled) = (self.moves.load(Relaxed), self.dialled.lock().expect("no panic holds it"));
            if dialled.0 != moves {
                *dialled = (moves, dial(&self.client)?);
            }
            dialled.clone()
        };
        pipeline.query_async(&mut connection).await.inspect_err(|error| {
            let is_demoted = error
                .clone()
                .into_server_errors()
                .is_some_and(|errors| errors.iter().any(|(_, error)| error.code() == "READONLY"));
            if is_demoted || error.is_timeout() {
                self.moves.fetch_max(moves + 1, Relaxed);
            }
        })
    }
}

#[derive(Clone)]
enum Transport {
    Single(Arc<Line>),
    Cluster(ClusterConnection),
}

#[derive(Clone)]
pub struct Connection {
    transport: Transport,
    upsets: Arc<AtomicU64>,
}

impl RedisSettings {
    fn nodes(&self) -> anyhow::Result<Vec<ConnectionInfo>> {
        let node = |url: &str| Ok(url.trim().into_connection_info()?.set_tcp_settings(no_delay()));
        self.urls.split(',').map(node).collect()
    }

    fn certificates(&self) -> anyhow::Result<Option<TlsCertificates>> {
        let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let identity = |(certificate, key): &(PathBuf, PathBuf)| {
            anyhow::Ok(ClientTlsConfig { client_cert: read(certificate)?, client_key: read(key)? })
        };
        let root_cert = self.ca_file.as_ref().map(read).transpose()?;
        let client_tls = self.client_files.as_ref().map(identity).transpose()?;
        Ok((root_cert.is_some() || client_tls.is_some()).then_some(TlsCertificates { client_tls, root_cert }))
    }
}

fn no_delay() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

impl Endpoint {
    /// The first node that answers says whether it is part of a Cluster.
    pub async fn find(settings: &RedisSettings) -> anyhow::Result<Self> {
        let (nodes, certificates) = (settings.nodes()?, settings.certificates()?);
        anyhow::ensure!(
            certificates.is_none() || nodes.iter().all(|node| matches!(node.addr(), ConnectionAddr::TcpTls { .. })),
            "certificates are given, so its URL must start with rediss://"
        );
        let ask = |node: &ConnectionInfo| {
            let client = match certificates.clone() {
                Some(certificates) => Client::build_with_tls(node.clone(), certificates),
                None => Client::open(node.clone()),
            };
            Box::pin(async move {
                let client = client?;
                let mut connection = dial(&client)?;
                let info: InfoDict = redis::cmd("INFO").arg("cluster").query_async(&mut connection).await?;
                RedisResult::Ok((client, info.get("cluster_enabled") == Some(true)))
            })
        };
        let ((client, is_cluster), _) = futures_util::future::select_ok(nodes.iter().map(ask)).await?;
        anyhow::ensure!(is_cluster || nodes.len() == 1, "several URLs are given, but the server is not in a Cluster");
        let dialer = if is_cluster {
            // Callers have their own patience, and know what is safe to try again.
            let builder = ClusterClient::builder(nodes).retries(4).min_retry_wait(20).max_retry_wait(200);
            let builder =
                builder.tcp_settings(no_delay()).connection_timeout(CONNECT_TIMEOUT).response_timeout(REPLY_TIMEOUT);
            Dialer::Cluster(Box::new(
                certificates.into_iter().fold(builder, |builder, own| builder.certs(own)).build()?,
            ))
        } else {
            Dialer::Single(Box::new(client), Arc::default())
        };
        Ok(Self { dialer, upsets: Arc::default() })
    }

    pub async fn connect(&self) -> RedisResult<Connection> {
        let transport = match &self.dialer {
            Dialer::Single(client, moves) => {
                let dialled = Mutex::new((0, dial(client)?));
                Transport::Single(Arc::new(Line { client: Client::clone(client), moves: moves.clone(), dialled }))
            }
            Dialer::Cluster(client) => Transport::Cluster(client.get_async_connection().await?),
        };
        Ok(Connection { transport, upsets: self.upsets.clone() })
    }
}

fn dial(client: &Client) -> RedisResult<ConnectionManager> {
    let config = ConnectionManagerConfig::new()
        .set_response_timeout(Some(REPLY_TIMEOUT))
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_number_of_retries(1);
    ConnectionManager::new_lazy_with_config(client.clone(), config)
}

impl Connection {
    /// Whether one pipeline may name only one key.
    pub fn is_cluster(&self) -> bool {
        matches!(self.transport, Transport::Cluster(_))
    }

    /// All its commands go to one server, over one socket.
    pub async fn run<T: FromRedisValue>(&self, pipeline: &Pipeline) -> RedisResult<T> {
        let replied = match &self.transport {
            Transport::Single(line) => line.run(pipeline).await,
            Transport::Cluster(connection) => pipeline.query_async(&mut connection.clone()).await,
        };
        replied.inspect_err(|_| _ = self.upsets.fetch_add(1, Relaxed))
    }

    pub async fn one<T: FromRedisValue>(&self, command: &mut Cmd) -> RedisResult<T> {
        Ok(self.run::<(T,)>(redis::pipe().add_command(command.take())).await?.0)
    }

    /// Each server's reply.
    pub async fn ask_each<T: FromRedisValue>(
        &self,
        nodes: MultipleNodeRoutingInfo,
        command: &mut Cmd,
    ) -> RedisResult<Vec<T>> {
        let Transport::Cluster(mut connection) = self.transport.clone() else {
            return Ok(vec![self.one(command).await?]);
        };
        let replies = connection.route_command(command.take(), RoutingInfo::MultiNode((nodes, None))).await?;
        Ok(redis::from_redis_value::<BTreeMap<String, T>>(replies.extract_error()?)?.into_values().collect())
    }
}
