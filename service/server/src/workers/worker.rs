//! A worker process. Its standard input is its socket, and it ends when that closes.

use std::{
    io::{self, BufReader, Read},
    os::{fd::AsFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use mockyard_engine::{
    corpus::{Corpus, Library},
    pack::Pack,
    star::{self, HandlerBug, Program},
    transaction::Transaction,
    world::World,
};
use mockyard_spec::{json::Json, limits::MIB};
use quick_cache::unsync::Cache;
use rustix::process::{Resource, Rlimit, setrlimit};

use super::{
    guard::{self, METER, Outbox},
    protocol::{CallJob, CorpusFile, Job, LENGTH_BYTES, Reply, Request},
};
use crate::{revisions::Weighed, scratch};

const PROGRAMS: usize = 16;
const CORPORA: usize = 4;
/// Of JSON text; parsed, it takes several times as much.
const FROZEN_BYTES: usize = 128 * MIB;
const WORLD_BYTES: usize = 256 * MIB;
/// A worker is not told when a session ends. If one was only idle, the server sends its world again.
const WORLD_IDLE: Duration = Duration::from_secs(10);

pub fn run() -> io::Result<()> {
    close_inherited_descriptors()?;
    // A stack overflow is an expected way to die here.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let outbox = Arc::new(Mutex::new(Outbox::new(socket.try_clone()?)));
    std::thread::spawn({
        let outbox = outbox.clone();
        move || std::process::exit(guard::watch(&outbox).map_or(1, |()| 0))
    });
    let outbox = || outbox.lock().expect("no panic holds it");

    let mut input = BufReader::with_capacity(256 * 1024, socket);
    let mut worker = Worker {
        programs: Vec::new(),
        corpora: Cache::new(CORPORA),
        worlds: Cache::with_weighter(WORLD_BYTES as u64, Weighed),
        swept: Instant::now(),
    };
    let mut is_skipping = false;
    loop {
        // Replies go out together, once there is nothing more to answer.
        if input.buffer().is_empty() {
            outbox().flush()?;
        }
        let mut length = [0; LENGTH_BYTES];
        input.read_exact(&mut length)?;
        let mut frame = vec![0; u32::from_le_bytes(length) as usize];
        input.read_exact(&mut frame)?;
        match postcard::from_bytes(&frame).map_err(io::Error::other)? {
            Request::Resume => is_skipping = false,
            Request::Run { .. } if is_skipping => {}
            Request::Run { job, announce } => {
                outbox().start_job();
                if announce {
                    outbox().announce()?;
                }
                let reply = match job {
                    Job::Inspect { source } => Reply::Inspected(guard::limited(|| star::inspect(source, METER))),
                    Job::Call(call) => worker
                        .call(*call)
                        .unwrap_or_else(|error| Reply::Broken(format!("a worker cannot open a revision: {error}"))),
                };
                is_skipping = outbox().finish_job(&reply);
            }
        }
    }
}

/// Whatever started the server may have left it descriptors that do not close on exec.
#[expect(unsafe_code, reason = "closing descriptors that nothing here owns")]
fn close_inherited_descriptors() -> io::Result<()> {
    let names = std::fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    for descriptor in names.filter_map(|name| name.parse::<i32>().ok()).collect::<Vec<_>>() {
        // The listing's own descriptor is closed by now.
        if descriptor > 2 && std::fs::symlink_metadata(format!("/dev/fd/{descriptor}")).is_ok() {
            // SAFETY: it is open, and this process has opened nothing yet.
            unsafe { rustix::io::close(descriptor) };
        }
    }
    Ok(())
}

struct Worker {
    /// The most recently used is last.
    programs: Vec<(PathBuf, Option<String>, Program)>,
    corpora: Cache<PathBuf, Arc<Corpus>>,
    worlds: Cache<u64, (Mirrored, usize), Weighed>,
    swept: Instant,
}

struct Mirrored {
    version: u64,
    world: World,
    context: Json,
    used: Instant,
}

impl Worker {
    fn call(&mut self, job: CallJob) -> io::Result<Reply> {
        let known = self.worlds.remove(&job.world.key).map(|(_, (mirrored, _))| mirrored);
        let used = Instant::now();
        if used - self.swept > WORLD_IDLE / 5 {
            self.worlds.retain(|_, (mirrored, _)| used - mirrored.used < WORLD_IDLE);
            self.swept = used;
        }
        let library = self.library(job.corpus)?;
        let program = match self.program(&job.pack_path, job.source)? {
            Ok(program) => program,
            Err(bug) => return Ok(Reply::Called(Err(bug))),
        };
        let (mut world, context) = match (job.world.anew, known) {
            (Some((start, context)), _) => (World::new(program.pack().clone(), start), context),
            (None, Some(known)) if known.version + 1 == job.world.version => (known.world, known.context),
            (None, _) => return Ok(Reply::UnknownWorld),
        };
        world.apply(job.world.writes);
        let outcome = loop {
            let transaction = Transaction::begin(&mut world, &library, job.circumstances.clone());
            if let Some(outcome) = guard::limited(|| program.call(&job.function, &job.args, &context, transaction)) {
                break outcome;
            }
        };

        let weight = (512 + world.weight() + context.text().len()).min(WORLD_BYTES / 2);
        self.worlds.insert(job.world.key, (Mirrored { version: job.world.version, world, context, used }, weight));
        Ok(Reply::Called(outcome))
    }

    fn library(&mut self, file: CorpusFile) -> io::Result<Library> {
        let path = match file {
            CorpusFile::None => return Ok(Library::Empty),
            CorpusFile::Deleted => return Ok(Library::Deleted),
            CorpusFile::At(path) => path,
        };
        let corpus = match self.corpora.get(&path) {
            Some(corpus) => corpus.clone(),
            None => postcard::from_bytes(&scratch::map(&path)?).map_err(io::Error::other)?,
        };
        self.corpora.insert(path, corpus.clone());
        Ok(Library::Corpus(corpus))
    }

    fn program(&mut self, pack_path: &Path, source: Option<String>) -> io::Result<Result<&Program, HandlerBug>> {
        match self
            .programs
            .iter()
            .rposition(|(path, text, _)| path.as_os_str() == pack_path.as_os_str() && *text == source)
        {
            Some(index) => self.programs[index..].rotate_left(1),
            None => {
                let pack = Arc::new(Pack::open(scratch::map(pack_path)?)?);
                match guard::limited(|| Program::load(pack, source.as_deref(), METER)) {
                    Ok(program) => self.programs.push((pack_path.to_owned(), source, program)),
                    Err(bug) => return Ok(Err(bug)),
                }
                self.programs.drain(..self.programs.len().saturating_sub(PROGRAMS));
            }
        }
        let mut cached = 0;
        for (.., program) in self.programs.iter_mut().rev() {
            cached += program.cached_bytes();
            if cached > FROZEN_BYTES {
                program.drop_cache();
            }
        }
        Ok(Ok(&self.programs[self.programs.len() - 1].2))
    }
}
