//! Revisions, scenarios and corpora, compiled on first use and cached. All are immutable, so no cache goes stale.

use std::sync::Arc;

use mockyard_engine::{corpus::Corpus, pack::Pack, revision::Revision};
use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    eval::Evals,
    files::Files,
    limits::MIB,
    scenario::{self, Scenarios},
    sets::{self, SetKind, SetVersion, SetVersions},
};
use quick_cache::{OptionsBuilder, Weighter, sync::Cache};
use tempfile::TempPath;

use crate::{
    blocking,
    compile::compile,
    error::{Error, Result},
    packs::Packs,
    scratch::{self, Scratch},
    store::Workspace,
    workers::{Quarantine, Workers},
};

const PARSED_SET_BYTES: usize = 512 * MIB;

pub struct Loaded {
    pub id: String,
    pub revision: Arc<Revision>,
    pub warnings: Vec<Diagnostic>,
    /// The file that the server and its workers map.
    pub pack_path: TempPath,
    pub(crate) quarantine: Quarantine,
}

pub struct Indexed {
    pub corpus: Arc<Corpus>,
    /// The file that workers read it from.
    pub path: TempPath,
}

impl Loaded {
    /// With its weight in bytes.
    pub(crate) async fn map(
        id: String,
        (revision, found): (Option<Revision>, Diagnostics),
        scratch: Arc<Scratch>,
    ) -> Result<(Self, usize)> {
        let Some(mut revision) = revision else { return Err(Error::invalid_files(found.into_vec())) };
        let mapped = blocking(move || {
            let pack_path = scratch.write(revision.pack.bytes())?;
            revision.pack = Arc::new(Pack::open(scratch::map(&pack_path)?)?);
            let weight =
                revision.pack.bytes().len() + revision.pack.handlers().len() + (64 + revision.tools.len()) * 32 * 1024;
            let (revision, warnings) = (Arc::new(revision), found.into_vec());
            std::io::Result::Ok((Self { id, revision, warnings, pack_path, quarantine: Quarantine::default() }, weight))
        });
        mapped.await?.map_err(Error::internal)
    }
}

impl Indexed {
    /// With its weight in bytes.
    pub(crate) fn of(files: &Files, scratch: &Scratch) -> Result<(Self, usize)> {
        let corpus = Corpus::index(sets::documents(files).map_err(|invalid| Error::invalid_files(vec![invalid]))?);
        let bytes = postcard::to_vec(&corpus).map_err(Error::internal)?;
        Ok((
            Self { corpus: Arc::new(corpus), path: scratch.write(&bytes).map_err(Error::internal)? },
            4_096 + 2 * bytes.len(),
        ))
    }
}

/// For values that are cached with their own weight in bytes.
#[derive(Clone)]
pub struct Weighed;

impl<K, V> Weighter<K, (V, usize)> for Weighed {
    fn weight(&self, _: &K, (_, bytes): &(V, usize)) -> u64 {
        *bytes as u64
    }
}

pub type WeighedCache<K, V> = Cache<K, (V, usize), Weighed>;

/// One shard, as each would get only its share of `bytes` and refuse a larger value.
pub fn weighed_cache<K: Eq + std::hash::Hash, V: Clone>(bytes: usize) -> WeighedCache<K, V> {
    let options =
        OptionsBuilder::new().shards(1).estimated_items_capacity(10_000).weight_capacity(bytes as u64).build();
    Cache::with_options(options.expect("both capacities are given"), Weighed, Default::default(), Default::default())
}

pub struct Revisions {
    scratch: Arc<Scratch>,
    packs: Packs,
    /// By workspace, environment and revision.
    revisions: WeighedCache<[String; 3], Arc<Loaded>>,
    scenarios: WeighedCache<SetVersion, Arc<Scenarios>>,
    evals: WeighedCache<SetVersion, Arc<Evals>>,
    corpora: WeighedCache<SetVersion, Arc<Indexed>>,
}

impl Revisions {
    pub fn new(scratch: Scratch, packs: Packs) -> Self {
        Self {
            scratch: Arc::new(scratch),
            packs,
            revisions: weighed_cache(4_096 * MIB),
            scenarios: weighed_cache(PARSED_SET_BYTES),
            evals: weighed_cache(PARSED_SET_BYTES),
            corpora: weighed_cache(4_096 * MIB),
        }
    }

    /// A stored revision.
    pub async fn get(
        &self,
        workers: &Workers,
        workspace: Workspace<'_>,
        env_id: &str,
        id: &str,
    ) -> Result<Arc<Loaded>> {
        let files = async { workspace.stored_files(&workspace.environment(env_id).await?.owner, id).await };
        self.load(workers, workspace, env_id, id, files).await
    }

    /// `files` is awaited only if the revision is not loaded yet.
    pub async fn load(
        &self,
        workers: &Workers,
        workspace: Workspace<'_>,
        env_id: &str,
        id: &str,
        files: impl Future<Output = Result<Files>>,
    ) -> Result<Arc<Loaded>> {
        let load = async {
            let compiled = compile(workers, workspace.id, files.await?, self.packs.clone()).await?;
            let (loaded, weight) = Loaded::map(id.to_owned(), compiled, self.scratch.clone()).await?;
            Ok::<_, Error>((Arc::new(loaded), weight))
        };
        Ok(self.revisions.get_or_insert_async(&[workspace.id, env_id, id].map(str::to_owned), Box::pin(load)).await?.0)
    }

    pub async fn scenarios(&self, workspace: Workspace<'_>, sets: &SetVersions) -> Result<Arc<Scenarios>> {
        let read = |files: &Files| scenario::read(files, &mut Diagnostics::default(), |_, _, _| {});
        read_set(&self.scenarios, workspace, SetKind::ScenarioSet, sets, read).await
    }

    pub async fn evals(&self, workspace: Workspace<'_>, sets: &SetVersions) -> Result<Arc<Evals>> {
        let read = |files: &Files| Evals::read(files, &mut Diagnostics::default(), |_, _, _| {});
        read_set(&self.evals, workspace, SetKind::EvalSet, sets, read).await
    }

    pub async fn corpus(&self, workspace: Workspace<'_>, version: &SetVersion) -> Result<Arc<Indexed>> {
        let scratch = self.scratch.clone();
        let index = move |files: Files| Indexed::of(&files, &scratch);
        load_set(&self.corpora, workspace, SetKind::Corpus, version, index).await
    }
}

/// A set that `sets` lacks is empty.
async fn read_set<T: Default + Send + Sync + 'static>(
    cache: &WeighedCache<SetVersion, Arc<T>>,
    workspace: Workspace<'_>,
    kind: SetKind,
    sets: &SetVersions,
    read: fn(&Files) -> T,
) -> Result<Arc<T>> {
    let Some(version) = sets.get(&kind) else { return Ok(Arc::default()) };
    // Parsed JSON takes about twelve times its text.
    let weight =
        |files: &Files| (1 + files.0.values().map(|bytes| 12 * bytes.len()).sum::<usize>()).min(PARSED_SET_BYTES / 2);
    load_set(cache, workspace, kind, version, move |files| Ok((read(&files), weight(&files)))).await
}

/// The store is asked each time, as the set may have been deleted or be another workspace's.
async fn load_set<T: Send + Sync + 'static>(
    cache: &WeighedCache<SetVersion, Arc<T>>,
    workspace: Workspace<'_>,
    kind: SetKind,
    version: &SetVersion,
    compile: impl FnOnce(Files) -> Result<(T, usize)> + Send + 'static,
) -> Result<Arc<T>> {
    let (set, _) = workspace.set(kind, &version.set_id).await?;
    if set.workspace_id != workspace.id {
        // The host may have cached a version that a guest cannot see.
        workspace.version(&set, &version.version).await?;
    }
    let load = async {
        let files = workspace.stored_files(&set, &version.version).await?;
        blocking(move || compile(files)).await?.map(|(compiled, weight)| (Arc::new(compiled), weight))
    };
    Ok(cache.get_or_insert_async(version, Box::pin(load)).await?.0)
}
