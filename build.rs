//! Finds the web app to embed: the one that `make` built if it is current, or else one built here, as in `cargo install`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs, io};

const SOURCES: [&str; 8] =
    [".npmrc", "index.html", "package.json", "package-lock.json", "public", "src", "tsconfig.json", "vite.config.ts"];

fn main() {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("Cargo sets it"));
    let mut app = folder("CARGO_MANIFEST_DIR").join("web-demo");
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed=web-demo/{source}"));
    if last_change(&app.join("dist/index.html"))
        >= SOURCES.iter().map(|source| last_change(&app.join(source))).max().flatten()
    {
        // Its files get new names whenever it is built.
        println!("cargo::rerun-if-changed=web-demo/dist");
    } else {
        let copy = folder("OUT_DIR").join("web-demo");
        if let Err(error) = build(&app, &copy) {
            println!("cargo::error=the web app could not be built: {error}");
        }
        app = copy;
    }
    println!("cargo::rustc-env=WEB_APP_DIR={}", app.join("dist").display());
}

/// Of a file, or of the files in a folder. `None` if there are none.
fn last_change(path: &Path) -> Option<SystemTime> {
    match path.read_dir() {
        Ok(entries) => entries.flatten().filter_map(|entry| last_change(&entry.path())).max(),
        Err(_) => path.metadata().and_then(|metadata| metadata.modified()).ok(),
    }
}

/// A build script may write only under `OUT_DIR`, so it works on a copy.
fn build(app: &Path, copy: &Path) -> io::Result<()> {
    let run = |command: &mut Command, tool: &str| match command
        .current_dir(copy)
        .stdout(Stdio::from(io::stderr()))
        .status()
    {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("{command:?} ended with {status}"))),
        Err(error) => Err(io::Error::other(format!("{tool} could not be run ({error}); install it"))),
    };
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    fs::create_dir_all(copy)?;
    run(Command::new("cp").arg("-R").args(SOURCES.map(|source| app.join(source))).arg("."), "`cp`")?;
    let npm = "`npm`, which comes with Node.js 18.19 or later,";
    run(Command::new("npm").args(["ci", "--include=dev", "--no-audit", "--no-fund"]), npm)?;
    run(Command::new("npm").args(["run", "build"]), npm)
}
