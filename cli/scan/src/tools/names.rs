//! A tool's name as the config holds it, and as the SDK looks it up.

use std::sync::LazyLock;

use itertools::Itertools;
use mockyard_spec::words;
use regex::Regex;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use crate::{frameworks::Framework, python::HOLE};

static WORD_STARTS: LazyLock<[Regex; 2]> =
    LazyLock::new(|| ["([A-Z]+)([A-Z][a-z])", "([a-z])([A-Z])"].map(|pattern| Regex::new(pattern).expect("valid")));

/// Empty if it is known only at run time.
pub fn config_name(framework: Framework, name: &str) -> String {
    match framework {
        _ if name.contains(HOLE) => String::new(),
        Framework::Crewai => as_crewai_shows(name),
        _ => joined(name, |letter| words::is_identifier(letter.encode_utf8(&mut [0; 4]))),
    }
}

fn joined(name: &str, is_kept: impl Fn(char) -> bool) -> String {
    name.split(|letter| !is_kept(letter)).filter(|part| !part.is_empty()).join("_")
}

fn as_crewai_shows(name: &str) -> String {
    let plain: String = name.nfkd().filter(char::is_ascii).collect();
    let split = WORD_STARTS.iter().fold(plain, |name, start| start.replace_all(&name, "${1}_${2}").into_owned());
    let name = joined(&split.to_lowercase().replace(['\'', '"'], ""), |letter| letter.is_ascii_alphanumeric());
    if name.len() <= 64 {
        return name;
    }
    format!("{}_{:02x}", name[..55].trim_end_matches('_'), Sha256::digest(&name)[..4].iter().format(""))
}
