//! Embeds both SDKs, so that `mockyard run` works in a project that has installed neither.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    embed("python", "plurai", "py")?;
    embed("node", "src", "ts")
}

fn embed(sdk: &str, folder: &str, ending: &str) -> io::Result<()> {
    let root = Path::new("../../sdk").join(sdk).canonicalize()?;
    println!("cargo::rerun-if-changed={}", root.join(folder).display());
    let mut listing = String::new();
    for entry in walkdir::WalkDir::new(root.join(folder)).sort_by_file_name() {
        let path = entry?.into_path();
        if let (true, Ok(name)) = (path.extension().is_some_and(|own| own == ending), path.strip_prefix(&root)) {
            listing += &format!("({name:?}, include_str!({path:?})),\n");
        }
    }
    fs::write(
        Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join(format!("{sdk}.rs")),
        format!("&[{listing}]"),
    )
}
