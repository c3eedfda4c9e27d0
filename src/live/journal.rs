//! The file beside a segment that is being recorded: whose it is, and its results so far. While it
//! exists the segment is not media yet, which is how start-up finds those that a crash interrupted.
//!
//! It is a run of MessagePack values. One may outlive a release, so a change needs a store migration.

use std::fs::File;
use std::io::{BufReader, Write};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::layers::OutputObject;
use crate::protocol::LiveSettings;
use crate::runtime::ModelStamp;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub source: String,
    pub started_at: String,
    /// `None` while the source has no detector.
    pub model: Option<ModelStamp>,
    pub settings: LiveSettings,
}

/// A packet's place in the segment, and the objects in its picture.
pub type Found = (u32, Vec<OutputObject>);

pub struct Journal(File);

impl Journal {
    pub fn start(mut file: File, header: &Header) -> Result<Self> {
        file.write_all(&rmp_serde::to_vec_named(header)?)?;
        file.sync_all()?;
        Ok(Self(file))
    }

    pub fn append(&mut self, found: &Found) -> Result<()> {
        Ok(self.0.write_all(&rmp_serde::to_vec(found)?)?)
    }
}

/// What was written whole. A crash can cut the last value short.
pub fn read(file: File) -> Result<(Header, impl Iterator<Item = Found>)> {
    let mut reader = BufReader::new(file);
    let header = rmp_serde::from_read(&mut reader)?;
    Ok((header, std::iter::from_fn(move || rmp_serde::from_read(&mut reader).ok())))
}
