//! The one error type that crosses module boundaries and reaches clients.

use std::any::Any;
use std::fmt;
use std::io::ErrorKind;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    UnsupportedMedia,
    ContextExceeded,
    Overloaded,
    Internal,
}

/// The message names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into() }
    }
}

/// Returns an error with the given code and formatted message.
macro_rules! fail {
    ($code:ident, $($message:tt)*) => {
        return Err($crate::error::Code::$code.because(format!($($message)*)))
    };
}
pub(crate) use fail;

impl Error {
    /// From what `catch_unwind` caught.
    pub fn from_panic(panic: Box<dyn Any + Send>) -> Self {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Code::Internal.because(format!("the work stopped on a bug in the server ({cause}); please report it"))
    }

    /// Puts what was being done in front of the message.
    pub fn during(self, action: impl fmt::Display) -> Self {
        Self { message: format!("{action}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                Code::TooLarge.because("the server's disk is full; free some space and try again")
            }
            _ => Code::Internal.because(error.to_string()),
        }
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        match error {
            candle_core::Error::WithBacktrace { inner, .. } => (*inner).into(),
            error => Code::Internal.because(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => std::io::Error::from(ErrorKind::StorageFull).into(),
            _ => Code::Internal.because(format!("the database failed: {error}")),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        error.try_into_panic().map_or_else(|_| Code::Internal.because("the server is shutting down"), Self::from_panic)
    }
}

macro_rules! internal_errors {
    ($($source:ty => $subject:literal),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Code::Internal.because(format!(concat!($subject, ": {}"), error))
            }
        }
    )*};
}

internal_errors! {
    jpeg_encoder::EncodingError => "a picture could not be written",
    csv::Error => "a table could not be written",
    zip::result::ZipError => "an archive could not be written",

    ffmpeg_next::Error => "FFmpeg failed",
    image::ImageError => "a picture could not be written",
    serde_json::Error => "JSON could not be converted",
    rmp_serde::encode::Error => "a record could not be written",
    rmp_serde::decode::Error => "a stored record is damaged"
}

/// Runs decoding, hashing, file or database work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await?
}
