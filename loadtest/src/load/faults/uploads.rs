//! An upload that was acknowledged is there, and no upload is there in part.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use loadtest::Server;

use super::Activity;
use crate::load::parts::{clips, items, text};

const NAME_PREFIX: &str = "upload-";
const MAX_PADDING_MB: u64 = 8;
/// Receiving a body then takes about as long as storing it, so kills land in both.
const MB_PER_SEC: f64 = 50.0;

pub struct Uploads<'a> {
    clip: &'a Path,
    started_count: u64,
    /// By number, since the last restart.
    acknowledged: Vec<u64>,
    verified_count: usize,
}

impl<'a> Uploads<'a> {
    pub fn new(clip: &'a Path) -> Self {
        Self { clip, started_count: 0, acknowledged: Vec::new(), verified_count: 0 }
    }
}

fn body(clip: &Path, number: u64) -> Result<impl Read> {
    clips::padded(clip, (number % MAX_PADDING_MB) as u32, number)
}

impl Activity for Uploads<'_> {
    fn work(&mut self, server: &Server) -> Result<()> {
        self.started_count += 1;
        let number = self.started_count;
        clips::upload(server, &format!("{NAME_PREFIX}{number}"), body(self.clip, number)?, Some(MB_PER_SEC))?;
        self.acknowledged.push(number);
        Ok(())
    }

    fn verify(&mut self, server: &Server) -> Result<()> {
        let library = server.get_json("/v1/media")?;
        for media in items(&library)? {
            let Some(number) = text(&media["name"])?.strip_prefix(NAME_PREFIX) else { continue };
            let (number, route) = (number.parse::<u64>()?, format!("/v1/media/{}", text(&media["id"])?));
            let mut sent = Vec::new();
            body(self.clip, number)?.read_to_end(&mut sent)?;
            let served = server.get(&format!("{route}/content"))?.successful()?.body;
            ensure!(
                served == sent,
                "upload {number} is served as {} other bytes than its {}",
                served.len(),
                sent.len()
            );
            // This keeps the disk's use bounded, however many kills there are.
            server.request("DELETE", &route, &[], ())?.successful()?;
            self.acknowledged.retain(|waiting| *waiting != number);
            self.verified_count += 1;
        }
        ensure!(self.acknowledged.is_empty(), "the acknowledged uploads {:?} are lost", self.acknowledged);
        Ok(())
    }

    fn summary(&self) -> String {
        format!("{} uploads were whole, byte for byte", self.verified_count)
    }
}
