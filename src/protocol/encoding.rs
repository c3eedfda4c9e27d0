//! The socket's two encodings of the same maps.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use bytestring::ByteString;
use serde::{Deserialize, Serialize};
use serde_value::Value;

use crate::error::{Code, Result};

/// As deep as `serde_json` reads.
const MAX_NESTING: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    MessagePack,
}

/// One message as it goes on the wire. Cloning shares the bytes.
#[derive(Clone, Debug)]
pub enum Encoded {
    Text(ByteString),
    Binary(Bytes),
}

impl Encoded {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }

    pub fn decode(&self) -> Result<Value> {
        let unreadable = |format, error: &dyn std::fmt::Display| {
            Code::BadRequest.because(format!("the message is not valid {format}: {error}"))
        };
        match self {
            Self::Text(text) => serde_json::from_str(text).map_err(|error| unreadable("JSON", &error)),
            Self::Binary(bytes) => {
                let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
                deserializer.set_max_depth(MAX_NESTING);
                Value::deserialize(&mut deserializer).map_err(|error| unreadable("MessagePack", &error))
            }
        }
    }
}

impl Encoding {
    pub const ALL: [Self; 2] = [Self::Json, Self::MessagePack];

    pub fn subprotocol(self) -> &'static str {
        match self {
            Self::Json => "framewire.v1.json",
            Self::MessagePack => "framewire.v1.msgpack",
        }
    }

    pub fn encode(self, message: &impl Serialize) -> Result<Encoded> {
        Ok(match self {
            Self::MessagePack => Encoded::Binary(rmp_serde::to_vec_named(message)?.into()),
            Self::Json => {
                let mut text = Vec::new();
                message.serialize(&mut serde_json::Serializer::with_formatter(&mut text, BytesAsBase64))?;
                Encoded::Text(ByteString::try_from(text).expect("serde_json writes UTF-8"))
            }
        })
    }
}

struct BytesAsBase64;

impl serde_json::ser::Formatter for BytesAsBase64 {
    fn write_byte_array<W: ?Sized + io::Write>(&mut self, writer: &mut W, bytes: &[u8]) -> io::Result<()> {
        write!(writer, "\"{}\"", BASE64_STANDARD.encode(bytes))
    }
}
