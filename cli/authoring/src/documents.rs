//! The text of documents, and a corpus as the service stores it.

use bytes::Bytes;
use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    files::Files,
    json::Json,
    read::Source,
    sets::{self, CORPUS_FILE, CorpusDocument},
};

use crate::{Error, converter::Converter};

const FOLDER: &str = "rag_corpus/";
const PLAIN: [&str; 6] = ["md", "markdown", "mdx", "txt", "text", "rst"];
const HTML: [&str; 2] = ["html", "htm"];
const BINARY: [&str; 2] = ["pdf", "docx"];

fn ending(name: &str) -> String {
    name.rsplit_once('.').map_or_default(|(_, ending)| ending.to_lowercase())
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

pub fn text_of(converter: &mut Converter, name: &str, content: &[u8]) -> Result<String, Diagnostic> {
    let text = match ending(name) {
        format if is_binary(name) => converter.text_of(&format, content),
        format if is_converted(name) => converter.text_of(&format, Source::decode(name, content)?.text.as_bytes()),
        _ => return Ok(Source::decode(name, content)?.text),
    };
    match text {
        Ok(text) if text.trim().is_empty() && is_binary(name) => {
            Err(Diagnostic::error(name, "this file holds no text").help("if it is a scan, run OCR on it first"))
        }
        Ok(text) => Ok(text.trim().to_owned()),
        Err(cause) => Err(Diagnostic::error(name, format!("this file cannot be read: {cause}"))),
    }
}

/// The same paths, each with its document's text.
pub fn texts(documents: &Files) -> Result<Files, Error> {
    let (mut found, mut converter) = (Diagnostics::default(), Converter::default());
    let texts = documents.0.iter().filter_map(|(name, content)| {
        Some((name.clone(), Bytes::from(found.take(text_of(&mut converter, name, content))?)))
    });
    let texts = Files(texts.collect());
    if found.has_errors() { Err(Error::Invalid(found.into_vec())) } else { Ok(texts) }
}

/// From `rag_corpus/` as [`texts`] gives it.
pub fn to_stored(texts: &Files) -> Files {
    let lines = texts.0.iter().map(|(path, text)| {
        let name = path.trim_prefix(FOLDER);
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
