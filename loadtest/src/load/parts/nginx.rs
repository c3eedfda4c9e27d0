//! A real nginx on loopback, with all its files in a folder of its own.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::eventually;
use super::process::Running;

/// Where Debian puts it, which is not on an ordinary user's PATH.
const SYSTEM_BINARY: &str = "/usr/sbin/nginx";

/// Stopped when dropped.
pub struct Nginx {
    /// `HOST:PORT`.
    pub address: String,
    _process: Running,
    _folder: TempDir,
}

impl Nginx {
    /// `site` makes the content of the `http` block, given the address to listen on.
    pub fn start(site: impl FnOnce(&str) -> Result<String>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        // nginx cannot report a port that it chose, so borrow one that is free now.
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        // Under root, workers would become a user that may not read our files.
        // SAFETY: this call cannot fail.
        let user = if unsafe { libc::geteuid() } == 0 { "user root;" } else { "" };
        let temporary_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let configuration = format!(
            "{user} daemon off; pid nginx.pid; error_log stderr; worker_processes auto; events {{}}\n\
             http {{ access_log off; {temporary_paths}\n{}\n}}",
            site(&address)?
        );
        let path = folder.path().join("nginx.conf");
        std::fs::write(&path, configuration)?;

        let mut command = Command::new(if Path::new(SYSTEM_BINARY).exists() { SYSTEM_BINARY } else { "nginx" });
        command.arg("-p").arg(folder.path()).arg("-c").arg(&path);
        let mut process = Running::start(&mut command).context("this scenario needs nginx")?;
        let early_exit = eventually(|| match process.0.try_wait()? {
            None => Ok(TcpStream::connect(&address).map(|_| None)?),
            status => Ok(status),
        })?;
        if let Some(status) = early_exit {
            bail!("nginx ended with {status}");
        }
        Ok(Self { address, _process: process, _folder: folder })
    }
}
