//! The text of documents, and a corpus as the service stores it.

use std::io::{Cursor, Read};

use anyhow::Context;
use bytes::Bytes;
use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    files::Files,
    json::Json,
    limits,
    read::Source,
    sets::{self, CORPUS_FILE, CorpusDocument},
};

use crate::Error;

const FOLDER: &str = "rag_corpus/";
const PLAIN: [&str; 6] = ["md", "markdown", "mdx", "txt", "text", "rst"];
const HTML: [&str; 2] = ["html", "htm"];
const BINARY: [&str; 2] = ["pdf", "docx"];

fn ending(name: &str) -> String {
    name.rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).unwrap_or_default()
}

pub fn is_binary(name: &str) -> bool {
    BINARY.contains(&ending(name).as_str())
}

fn is_converted(name: &str) -> bool {
    is_binary(name) || HTML.contains(&ending(name).as_str())
}

pub fn is_readable(name: &str) -> bool {
    is_converted(name) || PLAIN.contains(&ending(name).as_str())
}

pub fn text_of(name: &str, content: &[u8]) -> Result<String, Diagnostic> {
    let text = match ending(name).as_str() {
        // The PDF reader panics on some damaged files.
        "pdf" => std::panic::catch_unwind(|| Ok(pdf_extract::extract_text_from_mem(content)?))
            .unwrap_or_else(|_| Err(anyhow::anyhow!("it is damaged"))),
        "docx" => docx_text(content),
        "html" | "htm" => {
            let config = html2text::config::with_decorator(html2text::render::TrivialDecorator::new())
                .raw_mode(true)
                .allow_width_overflow();
            config
                .string_from_read(Source::decode(name, content)?.text.as_bytes(), 100_000)
                .map_err(anyhow::Error::from)
        }
        _ => return Ok(Source::decode(name, content)?.text),
    };
    match text {
        Ok(text) if text.trim().is_empty() && is_binary(name) => {
            Err(Diagnostic::error(name, "this file holds no text").help("if it is a scan, run OCR on it first"))
        }
        Ok(text) => Ok(text.trim().to_owned()),
        Err(cause) => Err(Diagnostic::error(name, format!("this file cannot be read: {cause:#}"))),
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
    let shown = document
        .descendants()
        .filter(|node| !node.ancestors().any(|outer| ["Fallback", "pPr"].contains(&outer.tag_name().name())));
    let parts = shown.filter_map(|node| match node.tag_name().name() {
        "t" => node.text(),
        "p" => Some("\n\n"),
        "br" | "cr" => Some("\n"),
        "tab" => Some("\t"),
        _ => None,
    });
    Ok(parts.collect())
}

/// The same paths, each with its document's text.
pub fn texts(documents: &Files) -> Result<Files, Error> {
    let mut found = Diagnostics::default();
    let texts = documents
        .0
        .iter()
        .filter_map(|(name, content)| Some((name.clone(), Bytes::from(found.take(text_of(name, content))?))));
    let texts = Files(texts.collect());
    if found.has_errors() { Err(Error::Invalid(found.into_vec())) } else { Ok(texts) }
}

/// From `rag_corpus/` as [`texts`] gives it.
pub fn to_stored(texts: &Files) -> Files {
    let lines = texts.0.iter().map(|(path, text)| {
        let name = path.strip_prefix(FOLDER).unwrap_or(path);
        let name = name.strip_suffix(".txt").filter(|original| is_converted(original)).unwrap_or(name);
        format!(
            "{}\n",
            Json::of(&CorpusDocument { name: name.to_owned(), text: String::from_utf8_lossy(text).into_owned() })
                .text()
        )
    });
    Files([(CORPUS_FILE.to_owned(), lines.collect::<String>().into())].into())
}

/// Back to a folder. Only the text was stored, so `terms.pdf` becomes `terms.pdf.txt`.
pub fn from_stored(stored: &Files) -> Result<Files, Error> {
    let file = |CorpusDocument { name, text }| {
        (
            format!("{FOLDER}{name}{}", if PLAIN.contains(&ending(&name).as_str()) { "" } else { ".txt" }),
            Bytes::from(text),
        )
    };
    Ok(Files(sets::documents(stored)?.into_iter().map(file).collect()))
}
