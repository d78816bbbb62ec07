//! Accepts connections, up to a limit, and lets no slow client keep one.

use std::{
    io,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use axum::{Router, body::Body, serve::Listener};
use hyper::{
    body::Incoming,
    rt::{Read, Write},
    server::conn::http1,
    service::{HttpService, Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{Semaphore, watch},
};
use tokio_io_timeout::TimeoutWriter;

use super::unread::ReadOut;

const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// Longer than load balancers keep an idle connection, so that they close it first.
const NEXT_REQUEST: Duration = Duration::from_secs(75);
const UNREAD_REPLY: Duration = Duration::from_secs(30);
const HEAD_BYTES: usize = 128 * 1024;
/// Connections past the limit, which stay only to be told so.
const REFUSING: usize = 128;
const REFUSAL: Duration = Duration::from_secs(1);
/// For the stores, the workers and files.
const OTHER_DESCRIPTORS: usize = 256;

pub struct Connections {
    most: usize,
    places: Arc<Semaphore>,
    /// Each connection holds a receiver.
    closing: watch::Sender<()>,
}

/// With a backlog that takes a burst of clients.
pub async fn listen(address: &str) -> io::Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4_096)
}

impl Connections {
    pub fn new(wanted: usize) -> Self {
        let (spare, Rlimit { current, maximum }) = (REFUSING + OTHER_DESCRIPTORS, getrlimit(Resource::Nofile));
        let needed = (wanted.saturating_add(spare) as u64).min(maximum.unwrap_or(u64::MAX));
        setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(needed)), maximum }).ok();
        let allowed = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |files| files as usize);
        let most = wanted.min(allowed.saturating_sub(spare).max(allowed / 4));
        Self { most, places: Arc::new(Semaphore::new(most)), closing: watch::Sender::new(()) }
    }

    pub fn open(&self) -> usize {
        self.most - self.places.available_permits()
    }

    /// Never ends. `when_full` answers those past the limit.
    pub async fn accept(&self, mut listener: TcpListener, routes: Router, when_full: Router) {
        let (refusing, mut made_way) = (Arc::new(Semaphore::new(REFUSING)), None);
        loop {
            let (stream, _) = Listener::accept(&mut listener).await;
            // Idle connections make way, so that those who hold many cannot keep everyone else out.
            if self.places.available_permits() == 0 && made_way.is_none_or(|at: Instant| at.elapsed() > REFUSAL) {
                made_way = Some(Instant::now());
                self.closing.send_replace(());
            }
            let closing = self.closing.subscribe();
            if let Ok(place) = self.places.clone().try_acquire_owned() {
                let served = serve(stream, routes.clone(), true, closing);
                tokio::spawn(async move { (served.await, drop(place)) });
            } else if let Ok(place) = refusing.clone().try_acquire_owned() {
                let refused = tokio::time::timeout(REFUSAL, serve(stream, when_full.clone(), false, closing));
                tokio::spawn(async move { (refused.await, drop(place)) });
            }
        }
    }

    /// Each one ends once it has answered the request that it is on.
    pub async fn close(&self) {
        self.closing.send_replace(());
        self.closing.closed().await;
    }
}

async fn serve(stream: TcpStream, routes: Router, keep_alive: bool, mut closing: watch::Receiver<()>) {
    stream.set_nodelay(true).ok();
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(UNREAD_REPLY));
    let (routes, has_asked) = (TowerToHyperService::new(routes), AtomicBool::new(false));
    let answer = service_fn(|request: hyper::Request<Incoming>| {
        has_asked.store(true, Relaxed);
        routes.call(request.map(|body| ReadOut(Some(body))))
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(NEXT_REQUEST).max_buf_size(HEAD_BYTES).keep_alive(keep_alive);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), answer));
    if tokio::time::timeout(FIRST_REQUEST, until_closed(connection.as_mut(), &mut closing)).await.is_err()
        && has_asked.load(Relaxed)
    {
        until_closed(connection, &mut closing).await;
    }
}

async fn until_closed(
    mut connection: Pin<&mut http1::Connection<impl Read + Write + Unpin, impl HttpService<Incoming, ResBody = Body>>>,
    closing: &mut watch::Receiver<()>,
) {
    loop {
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            Ok(()) = closing.changed() => connection.as_mut().graceful_shutdown(),
        }
    }
}
