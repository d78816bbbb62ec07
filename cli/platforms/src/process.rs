//! A program that is run for one turn.

use std::{
    fs::{self, File},
    io,
    process::Stdio,
};

use mockyard_spec::{limits, words};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader, Take},
    process::{Child, ChildStdout, Command},
};

use crate::Setup;

/// A child that leads a process group, with all that it starts. Dropping it ends them.
pub struct Group(Option<Pid>);

impl Group {
    pub fn of(leader: &Child) -> Self {
        Self(leader.id().and_then(|id| Pid::from_raw(id as i32)))
    }

    pub fn end(&mut self) {
        self.0.take().map(|group| kill_process_group(group, Signal::KILL));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

/// Dropping it ends the program, and those that it started.
pub struct Running<'a> {
    child: Child,
    group: Group,
    pub stdout: BufReader<Take<ChildStdout>>,
    stderr: tempfile::NamedTempFile,
    setup: &'a Setup,
}

impl<'a> Running<'a> {
    pub fn start(command: &mut Command, input: String, setup: &'a Setup) -> io::Result<Self> {
        let stderr = tempfile::NamedTempFile::new()?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen()?).process_group(0).spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        // It need not read its input, and may write before it has.
        tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
        let (group, stdout) = (Group::of(&child), BufReader::new(stdout.take(limits::HARNESS_MESSAGE_BYTES as u64)));
        Ok(Self { child, group, stdout, stderr, setup })
    }

    /// If it failed: how, with the last of what it wrote to stderr.
    pub async fn failure(&mut self) -> Option<String> {
        if self.stdout.get_ref().limit() == 0 {
            return Some(format!("it wrote more than {}", limits::size(limits::HARNESS_MESSAGE_BYTES)));
        }
        let status = self.child.wait().await.ok().filter(|status| !status.success())?;
        Some(
            format!("{status}\n{}", words::last_lines(&fs::read(self.stderr.path()).unwrap_or_default()))
                .trim_end()
                .to_owned(),
        )
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.group.end();
        let logs = self.setup.local_state.join("logs");
        let log = || {
            fs::create_dir_all(&logs)
                .and_then(|()| File::options().create(true).append(true).open(logs.join("agent.log")))
        };
        let mut printed = self.stderr.as_file();
        if self.setup.shows_output {
            io::copy(&mut printed, &mut io::stderr())
        } else {
            log().and_then(|mut log| io::copy(&mut printed, &mut log))
        }
        .ok();
    }
}
