//! Turns PDF, Word and HTML into text, in another process: on a damaged file their readers may panic, overflow the
//! stack or never end.

use std::{
    io::{self, BufRead, BufReader, Cursor, Read, Write},
    os::unix::process::ExitStatusExt,
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::Context;
use mockyard_spec::limits::{self, MIB};
use rustix::{
    process::{Resource, Rlimit, Signal, getrlimit, setrlimit},
    time::{ClockId, clock_gettime},
};

/// The argument that makes the binary a converter.
pub const ARGUMENT: &str = "__converter";
/// Of processor time, for a document and again for each of its mebibytes.
const SECONDS: u64 = 10;
const MEMORY_BYTES: u64 = 4 << 30;

/// One process serves document after document. It is sent a line with the format and the length, then the bytes, and
/// answers with a line of JSON.
#[derive(Default)]
pub struct Converter(Option<Process>);

struct Process {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Converter {
    /// `format` is the file name's ending.
    pub fn text_of(&mut self, format: &str, content: &[u8]) -> Result<String, String> {
        let started = self.0.take().map_or_else(Process::start, Ok);
        let mut process = started.map_err(|cause| format!("its reader did not start: {cause}"))?;
        let Ok(converted) = process.ask(format, content) else {
            let is_overdue = process.child.wait().is_ok_and(|exit| exit.signal() == Some(Signal::XCPU.as_raw()));
            return Err(if is_overdue { "it takes too long, and may be damaged" } else { "it is damaged" }.to_owned());
        };
        self.0 = Some(process);
        converted
    }
}

impl Process {
    fn start() -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(ARGUMENT).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        Ok(Self { replies: BufReader::new(child.stdout.take().expect("it is piped")), child })
    }

    fn ask(&mut self, format: &str, content: &[u8]) -> io::Result<Result<String, String>> {
        let requests = self.child.stdin.as_mut().expect("it is piped");
        writeln!(requests, "{format} {}", content.len())?;
        requests.write_all(content)?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        Ok(serde_json::from_str(&reply)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // This closes its input first, at which it ends.
        self.child.wait().ok();
    }
}

/// The converter's side.
pub fn serve() -> anyhow::Result<()> {
    let limit = |resource, most| setrlimit(resource, Rlimit { current: Some(most), ..getrlimit(resource) }).ok();
    limit(Resource::Core, 0);
    limit(Resource::Data, MEMORY_BYTES);
    let (mut requests, mut line) = (io::stdin().lock(), String::new());
    while requests.read_line(&mut line)? > 0 {
        let (format, length) = line.trim_end().split_once(' ').context("a request has no length")?;
        let mut content = vec![0; length.parse()?];
        requests.read_exact(&mut content)?;
        let used = clock_gettime(ClockId::ProcessCPUTime).tv_sec as u64;
        limit(Resource::Cpu, used + 1 + SECONDS * (1 + (content.len() / MIB) as u64));
        let converted = convert(format, &content).map_err(|cause| format!("{cause:#}"));
        println!("{}", serde_json::to_string(&converted)?);
        line.clear();
    }
    Ok(())
}

fn convert(format: &str, content: &[u8]) -> anyhow::Result<String> {
    match format {
        "pdf" => Ok(pdf_extract::extract_text_from_mem(content)?),
        "docx" => docx_text(content),
        _ => {
            let plain = html2text::config::with_decorator(html2text::render::TrivialDecorator::new());
            Ok(plain.raw_mode(true).allow_width_overflow().string_from_read(content, 100_000)?)
        }
    }
}

fn docx_text(content: &[u8]) -> anyhow::Result<String> {
    let (mut archive, mut xml) = (zip::ZipArchive::new(Cursor::new(content))?, String::new());
    archive
        .by_name("word/document.xml")
        .context("it is not a Word document")?
        .take(limits::REVISION_BYTES as u64)
        .read_to_string(&mut xml)?;
    let document = roxmltree::Document::parse(&xml)?;
    // A text box is stored twice, once as a fallback for old readers.
    let mut hidden_until = 0;
    let shown = document.descendants().filter(|node| {
        if ["Fallback", "pPr"].contains(&node.tag_name().name()) {
            hidden_until = hidden_until.max(node.range().end);
        }
        node.range().start >= hidden_until
    });
    let parts = shown.filter_map(|node| match node.tag_name().name() {
        "t" => node.text(),
        "p" => Some("\n\n"),
        "br" | "cr" => Some("\n"),
        "tab" => Some("\t"),
        _ => None,
    });
    Ok(parts.collect())
}
