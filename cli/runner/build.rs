//! Embeds the Python SDK, so that `mockyard run` works in an interpreter that lacks it.

use std::{env, fs, path::Path};

fn main() -> std::io::Result<()> {
    let root = Path::new("../../sdk/python").canonicalize()?;
    println!("cargo::rerun-if-changed={}", root.join("plurai").display());
    let mut listing = String::new();
    for entry in walkdir::WalkDir::new(root.join("plurai")).sort_by_file_name() {
        let path = entry?.into_path();
        if let (Some("py"), Ok(name)) = (path.extension().and_then(|ending| ending.to_str()), path.strip_prefix(&root))
        {
            listing += &format!("({name:?}, include_str!({path:?})),\n");
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("python.rs"), format!("&[{listing}]"))
}
