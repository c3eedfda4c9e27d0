//! The socket's own messages, which belong to no feature.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Cursor;
use crate::error::{Result, fail};

/// What a caller may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    View,
    Full,
}

impl Role {
    /// The one check that every route and op goes through.
    pub fn permit(self, needed: Self) -> Result<()> {
        if self < needed {
            fail!(Forbidden, "this access is view-only; use the server's `token` for this");
        }
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Hello {
    pub version: u32,
    pub role: Role,
}

/// What `subscribe` answers with.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Subscribed {
    #[serde(flatten)]
    pub cursor: Cursor,
    pub recovered: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Lagged {
    /// The events missing just before the next one.
    pub dropped: u64,
}

/// A client's event under `app/`.
#[derive(Serialize, JsonSchema)]
pub struct Data {
    #[schemars(with = "serde_json::Value")]
    pub data: Option<serde_value::Value>,
}

/// The next piece of a chat answer.
#[derive(Serialize, JsonSchema)]
pub struct Text {
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Nothing {}
