//! The operator's `backup`, `restore` and `prune`.

use std::{
    fs::File,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::Context;
use mockyard_server::{Copied, Operator, Pruned, Settings};
use mockyard_spec::{failure::Failure, limits, words};

use super::store::{RetentionOptions, StoreOptions};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Backup {
    /// A new file, or `-` for standard output
    file: PathBuf,
    /// Take the live sessions too, for a move; stop the service first
    #[arg(long)]
    sessions: bool,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Args)]
pub struct Restore {
    /// The backup, or `-` for standard input
    file: PathBuf,
    /// Delete all that the store holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Args)]
pub struct Prune {
    #[command(flatten)]
    retention: RetentionOptions,
    #[command(flatten)]
    store: StoreOptions,
}

fn told(copied: &Copied) -> String {
    format!("{} and {}", words::count(copied.workspaces, "workspace"), words::count(copied.sessions, "live session"))
}

pub async fn back_up(Backup { file, sessions, store }: Backup, output: &Output) -> Result<(), Failure> {
    let (settings, is_piped) = (store.settings(), file == Path::new("-"));
    if is_piped && io::stdout().is_terminal() {
        return Err(Failure::usage("a backup is not text").hint("name a file, or redirect the output"));
    }
    if !is_piped && file.exists() {
        return Err(Failure::usage(format!("{} exists already", file.display())).hint("name a new file"));
    }
    let beside = std::path::absolute(&file).context("cannot read the working directory")?;
    let within = beside.parent().filter(|_| !is_piped).unwrap_or(&settings.data_dir);
    let (backup, copied) = Operator::open(&settings).await?.back_up(within, sessions).await?;
    if is_piped {
        File::open(&backup.file)
            .and_then(|mut made| io::copy(&mut made, &mut io::stdout()))
            .context("cannot write the backup")?;
        output.note(format_args!("Backed up {}.", told(&copied)));
    } else {
        backup.file.persist_noclobber(&file).with_context(|| format!("cannot write {}", file.display()))?;
        output.result(&copied, &format!("Backed up {} to {}.", told(&copied), file.display()));
    }
    Ok(())
}

pub async fn restore(Restore { file, replace, store }: Restore, output: &Output) -> Result<(), Failure> {
    let input: Box<dyn io::Read> = match file == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(
            File::open(&file).map_err(|cause| Failure::usage(format!("cannot read {}: {cause}", file.display())))?,
        ),
    };
    let copied = mockyard_server::restore(&store.settings(), input, replace).await?;
    output.result(&copied, &format!("Restored {}. Start the service, or restart it.", told(&copied)));
    Ok(())
}

pub async fn prune(Prune { retention, store }: Prune, output: &Output) -> Result<(), Failure> {
    let settings = Settings { retention: retention.into(), ..store.settings() };
    let pruned @ Pruned { runs, versions, content_bytes } = Operator::open(&settings).await?.prune().await?;
    let (runs, versions) = (words::count(runs, "run"), words::count(versions, "version"));
    output.result(
        &pruned,
        &format!("Deleted {runs}, {versions} and {} of content.", limits::size(content_bytes as usize)),
    );
    Ok(())
}
