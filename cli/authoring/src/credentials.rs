//! Files that are never uploaded, whatever refers to them.

use std::path::Path;

const ENDINGS: [&str; 9] = ["env", "pem", "key", "p12", "pfx", "jks", "keystore", "kdbx", "tfvars"];
const BEGINNINGS: [&str; 9] =
    [".env", ".netrc", ".npmrc", ".pypirc", "id_rsa", "id_ed25519", "id_ecdsa", "client_secret", "service-account"];
/// With a data file's ending or none. `credentials.md` is more likely a help page.
const STEMS: [&str; 5] = ["credentials", "secret", "secrets", "service_account", "token"];

/// By its own name, or by that of the file which it links to.
pub fn is_credentials_file(path: &Path) -> bool {
    let is_named_so = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        ENDINGS.contains(&ending)
            || BEGINNINGS.iter().any(|beginning| name.starts_with(beginning))
            || (STEMS.contains(&stem) && ["", "json", "yaml", "yml", "toml", "ini", "txt"].contains(&ending))
    };
    is_named_so(path) || (path.is_symlink() && path.canonicalize().is_ok_and(|target| is_named_so(&target)))
}
