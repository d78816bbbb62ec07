use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

/// Stands between the service and its session store, to lose the reply to a commit that has landed.
#[derive(Default)]
pub struct Proxy {
    is_armed: AtomicBool,
    pub lost: AtomicUsize,
}

impl Proxy {
    /// Rewrites the store's URL among `variables`. With the embedded store there is nothing to stand between.
    pub fn insert(variables: &mut [(&'static str, String)]) -> Arc<Self> {
        let proxy = Arc::new(Self::default());
        let Some((_, url)) = variables.iter_mut().rfind(|(name, _)| name.ends_with("_URL")) else { return proxy };
        let (listener, mut parsed) = (TcpListener::bind("127.0.0.1:0").unwrap(), reqwest::Url::parse(url).unwrap());
        let (store, commit) = (parsed.port().unwrap(), if url.starts_with("redis") { "EVAL" } else { "COMMIT" });
        parsed.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        *url = parsed.into();

        let shared = proxy.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().map(Result::unwrap) {
                let (far, doomed) =
                    (TcpStream::connect(("127.0.0.1", store)).unwrap(), Arc::new(AtomicBool::new(false)));
                let (proxy, is_doomed) = (shared.clone(), doomed.clone());
                pump(&far, &near, move |_| {
                    let is_lost = is_doomed.load(SeqCst);
                    proxy.lost.fetch_add(is_lost.into(), SeqCst);
                    !is_lost
                });
                let proxy = shared.clone();
                pump(&near, &far, move |bytes| {
                    doomed.fetch_or(
                        String::from_utf8_lossy(bytes).contains(commit) && proxy.is_armed.swap(false, SeqCst),
                        SeqCst,
                    );
                    true
                });
            }
        });
        proxy
    }

    pub fn lose_next_reply(&self) {
        self.is_armed.store(true, SeqCst);
    }

    pub fn disarm(&self) {
        self.is_armed.store(false, SeqCst);
    }
}

/// Stands between the CLI and the service. It keeps every byte that the service receives, and can cut the line.
pub struct Tap {
    pub url: String,
    received: Mutex<Vec<u8>>,
    cut_at: Mutex<Option<&'static str>>,
}

impl Tap {
    pub fn before(service: &super::Service) -> Arc<Self> {
        let (listener, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), service.url.replace("http://", ""));
        let tap = Arc::new(Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            received: Mutex::default(),
            cut_at: Mutex::default(),
        });
        let shared = tap.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().map(Result::unwrap) {
                let (far, tap) = (TcpStream::connect(&address).unwrap(), shared.clone());
                pump(&far, &near, |_| true);
                pump(&near, &far, move |bytes| {
                    tap.received.lock().unwrap().extend(bytes);
                    !tap.cut_at.lock().unwrap().is_some_and(|text| String::from_utf8_lossy(bytes).contains(text))
                });
            }
        });
        tap
    }

    pub fn cut_at(&self, text: Option<&'static str>) {
        *self.cut_at.lock().unwrap() = text;
    }

    /// What the service has received since this was last called.
    pub fn take(&self) -> String {
        String::from_utf8_lossy_owned(std::mem::take(&mut *self.received.lock().unwrap()))
    }

    pub fn run(&self, project: &super::Project, variables: &[(&str, &str)], arguments: &[&str]) -> super::project::Ran {
        project.run_with(
            &[&[("MOCKYARD_URL", self.url.as_str()), ("MOCKYARD_TOKEN", super::TOKEN)], variables].concat(),
            arguments,
        )
    }
}

fn pump(from: &TcpStream, to: &TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && passes(&buffer[..length])
            && to.write_all(&buffer[..length]).is_ok()
        {}
        to.shutdown(Shutdown::Both).ok();
    });
}
