//! A program that is run for one turn.

use std::{io, process::Stdio};

use mockyard_spec::{limits, words};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader, Take},
    process::{Child, ChildStdout, Command},
};

/// Dropping it ends the program, and those that it started.
pub struct Running {
    child: Child,
    group: Option<Pid>,
    pub stdout: BufReader<Take<ChildStdout>>,
    stderr: tempfile::NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command, input: String) -> io::Result<Self> {
        let stderr = tempfile::NamedTempFile::new()?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen()?).process_group(0).spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        // It need not read its input, and may write before it has.
        tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
        let (group, stdout) = (
            child.id().and_then(|id| Pid::from_raw(id as i32)),
            BufReader::new(stdout.take(limits::HARNESS_MESSAGE_BYTES as u64)),
        );
        Ok(Self { child, group, stdout, stderr })
    }

    /// If it failed: how, with the last of what it wrote to stderr.
    pub async fn failure(&mut self) -> Option<String> {
        if self.stdout.get_ref().limit() == 0 {
            return Some(format!("it wrote more than {}", limits::size(limits::HARNESS_MESSAGE_BYTES)));
        }
        let status = self.child.wait().await.ok().filter(|status| !status.success())?;
        Some(
            format!("{status}\n{}", words::last_lines(&std::fs::read(self.stderr.path()).unwrap_or_default()))
                .trim_end()
                .to_owned(),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.group.map(|group| kill_process_group(group, Signal::KILL));
    }
}
