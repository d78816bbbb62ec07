//! Files that are never uploaded, whatever refers to them.

use std::path::Path;

/// As any part of a name after a dot, as in `prod.env.bak`.
const ENDINGS: [&str; 12] =
    ["env", "pem", "key", "p12", "pfx", "jks", "keystore", "kdbx", "tfvars", "netrc", "npmrc", "pypirc"];
/// Anywhere in a name, without its separators.
const PHRASES: [&str; 9] = [
    "credential",
    "secrets",
    "clientsecret",
    "serviceaccount",
    "apikey",
    "kubeconfig",
    "idrsa",
    "ided25519",
    "idecdsa",
];
/// `rotating-credentials.md` is a help page.
const PROSE: [&str; 8] = ["md", "markdown", "mdx", "rst", "html", "htm", "pdf", "docx"];

/// By its own name, or by that of the file which it links to.
pub fn is_credentials_file(path: &Path) -> bool {
    let is_named_so = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (parts, squashed): (Vec<&str>, _) = (name.split('.').collect(), mockyard_spec::words::squash(&name));
        let is_prose = parts[1..].last().is_some_and(|ending| PROSE.contains(ending));
        let is_secret = ["env", "secret"].contains(&parts[0]) || parts[1..].iter().any(|part| ENDINGS.contains(part));
        !is_prose && (is_secret || PHRASES.iter().any(|phrase| squashed.contains(phrase)))
    };
    is_named_so(path) || (path.is_symlink() && path.canonicalize().is_ok_and(|target| is_named_so(&target)))
}
