//! A part of a list.

use std::num::NonZeroU32;

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Code, Error, Result};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Page {
    /// The most items to give. Without it, all are given.
    limit: Option<NonZeroU32>,
    /// The id of the last item of the page before.
    after: Option<String>,
}

impl Page {
    /// An SQL condition for this page of a table, in the order of a column of distinct integers, and its parameters.
    pub fn condition(&self, db: &Connection, table: &str, order: &str) -> Result<(String, [i64; 2])> {
        let place = |id: &String| {
            let found = db.query_one(&format!("SELECT {order} FROM {table} WHERE id = ?"), [id], |row| row.get(0));
            found.optional()?.ok_or_else(|| gone(id))
        };
        let after = self.after.as_ref().map_or(Ok(i64::MIN), place)?;
        Ok((
            format!("rowid IN (SELECT rowid FROM {table} WHERE {order} > ? ORDER BY {order} LIMIT ?)"),
            [after, self.limit.map_or(-1, |limit| limit.get().into())],
        ))
    }

    /// This page of a list that is in memory already.
    pub fn of<Item>(&self, items: impl IntoIterator<Item = Item>, id: impl Fn(&Item) -> String) -> Result<Vec<Item>> {
        let mut items = items.into_iter();
        if let Some(after) = &self.after {
            items.find(|item| id(item) == *after).ok_or_else(|| gone(after))?;
        }
        Ok(items.take(self.limit.map_or(usize::MAX, |limit| limit.get() as usize)).collect())
    }
}

fn gone(id: &str) -> Error {
    Code::NotFound.because(format!("`after`: {id:?} is not in the list; start again without it"))
}
