//! What a layer's edits in force add up to, in tables that are indexed by frame and by track.
//!
//! Each row names the edit that added it, so an undo takes back just that edit's rows. That is right
//! out of order too, because edits that touch the same row depend on each other.

mod applying;
mod frames;
mod masks;
mod placements;
mod prompts;
mod tracks;

use rusqlite::{Connection, Params, Row};

pub use self::prompts::Prompts;
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct LayerState<'a> {
    pub db: &'a Connection,
    pub layer: &'a str,
}

impl LayerState<'_> {
    fn execute(self, sql: &str, parameters: impl Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    fn rows<T>(
        self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.db.prepare_cached(sql)?;
        Ok(statement.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }
}
