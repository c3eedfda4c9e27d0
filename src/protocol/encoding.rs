//! The socket's two encodings of the same maps.

use std::cell::Cell;
use std::{fmt, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::Serialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_value::Value;

use crate::error::{Code, Result, fail};

/// As deep as `serde_json` reads.
const MAX_NESTING: usize = 128;
/// A value can be one byte on the wire and is dozens in memory, so their number is limited too.
const MAX_VALUES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    MessagePack,
}

impl Encoding {
    pub const ALL: [Self; 2] = [Self::Json, Self::MessagePack];

    pub fn subprotocol(self) -> &'static str {
        match self {
            Self::Json => "framewire.v1.json",
            Self::MessagePack => "framewire.v1.msgpack",
        }
    }

    pub fn encode(self, message: &impl Serialize) -> Result<Bytes> {
        Ok(match self {
            Self::MessagePack => rmp_serde::to_vec_named(message)?.into(),
            Self::Json => {
                let mut text = Vec::new();
                message.serialize(&mut serde_json::Serializer::with_formatter(&mut text, BytesAsBase64))?;
                text.into()
            }
        })
    }

    pub fn decode(self, message: &[u8]) -> Result<Value> {
        let values = Cell::new(0);
        // Any fault that the count meets, the reading after it meets too.
        if message.len() > MAX_VALUES && self.read(message, Count(&values)).is_err() && values.get() > MAX_VALUES {
            fail!(TooLarge, "a message holds at most {MAX_VALUES} values; send long lists as bytes, or in parts");
        }
        self.read(message, std::marker::PhantomData)
    }

    fn read<'de, Seed: DeserializeSeed<'de>>(self, message: &'de [u8], seed: Seed) -> Result<Seed::Value> {
        let unreadable = |format, error: &dyn fmt::Display| {
            Code::BadRequest.because(format!("the message is not valid {format}: {error}"))
        };
        match self {
            Self::Json => {
                let mut deserializer = serde_json::Deserializer::from_slice(message);
                let value = seed.deserialize(&mut deserializer);
                value.and_then(|value| deserializer.end().map(|()| value)).map_err(|error| unreadable("JSON", &error))
            }
            Self::MessagePack => {
                let mut deserializer = rmp_serde::Deserializer::from_read_ref(message);
                deserializer.set_max_depth(MAX_NESTING);
                seed.deserialize(&mut deserializer).map_err(|error| unreadable("MessagePack", &error))
            }
        }
    }
}

struct BytesAsBase64;

impl serde_json::ser::Formatter for BytesAsBase64 {
    fn write_byte_array<W: ?Sized + io::Write>(&mut self, writer: &mut W, bytes: &[u8]) -> io::Result<()> {
        write!(writer, "\"{}\"", BASE64_STANDARD.encode(bytes))
    }
}

/// Counts a message's values without keeping them, and fails past the limit.
#[derive(Clone, Copy)]
struct Count<'a>(&'a Cell<usize>);

impl<'de> DeserializeSeed<'de> for Count<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.0.update(|values| values + 1);
        if self.0.get() > MAX_VALUES {
            Err(de::Error::custom("too many values"))
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

macro_rules! visit_scalars {
    ($($method:ident($($scalar:ty)?)),*) => {$(
        fn $method<E: de::Error>(self, $(_: $scalar)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Count<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    visit_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_bytes(&[u8])
    );

    fn visit_newtype_struct<D: Deserializer<'de>>(self, extension: D) -> Result<(), D::Error> {
        self.deserialize(extension)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }
}
