//! Files by byte range, as RFC 9110 has it.

mod chunks;

use actix_web::body::SizedStream;
use actix_web::http::header::{self, ByteRangeSpec, EntityTag, IfMatch, IfNoneMatch, IfRange};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, HttpResponseBuilder};

use self::chunks::chunks;
use crate::error::{Code, Result, blocking};
use crate::media::{FileStamp, MediaFile};

/// Answers with the file, or the range of it that was asked for. `id` is part of its ETag.
pub async fn serve(
    request: &HttpRequest,
    source: MediaFile,
    id: &str,
    mut response: HttpResponseBuilder,
) -> Result<HttpResponse> {
    let (file, stamp) = blocking(move || {
        let file = source.open()?;
        let stamp = FileStamp::of(&file.metadata()?);
        Ok((file, stamp))
    })
    .await?;
    let (length, tag) = (stamp.bytes, EntityTag::new_strong(format!("{id}-{:x}-{:x}", stamp.bytes, stamp.modified_ns)));
    response.insert_header((header::ACCEPT_RANGES, "bytes"));
    if matches!(request.get_header(), Some(IfMatch::Items(tags)) if !tags.iter().any(|given| given.strong_eq(&tag))) {
        return Ok(HttpResponse::PreconditionFailed()
            .json(Code::Conflict.because("the file does not have the ETag in `If-Match`")));
    }
    if let Some(unchanged) = revalidate(request, &tag, &mut response) {
        return Ok(unchanged);
    }

    // No modification date is sent, so a date in `If-Range` never matches.
    let is_current = !request.headers().contains_key(header::IF_RANGE)
        || matches!(request.get_header(), Some(IfRange::EntityTag(given)) if given.strong_eq(&tag));
    let range = request.headers().get(header::RANGE).filter(|_| is_current && request.method() == Method::GET);
    let (first, count) = match range.and_then(|range| satisfiable(range.to_str().ok()?, length)).as_deref() {
        Some([]) => {
            let refusal =
                Code::BadRequest.because(format!("the range is inverted or lies beyond the file's {length} bytes"));
            return Ok(HttpResponse::RangeNotSatisfiable()
                .insert_header((header::CONTENT_RANGE, format!("bytes */{length}")))
                .json(refusal));
        }
        Some(&[(first, last)]) => {
            response
                .status(StatusCode::PARTIAL_CONTENT)
                .insert_header((header::CONTENT_RANGE, format!("bytes {first}-{last}/{length}")));
            (first, last - first + 1)
        }
        // Players never ask for several ranges, and the whole file is a valid answer.
        _ => (0, length),
    };
    let sent_bytes = if request.method() == Method::HEAD { 0 } else { count };
    Ok(response.body(SizedStream::new(count, chunks(file, first, sent_bytes))))
}

/// Sets the ETag, and returns the answer if the client has this version already.
pub fn revalidate(request: &HttpRequest, tag: &EntityTag, response: &mut HttpResponseBuilder) -> Option<HttpResponse> {
    response.insert_header(header::ETag(tag.clone())).insert_header((header::CACHE_CONTROL, "private, no-cache"));
    let is_unchanged = match request.get_header()? {
        IfNoneMatch::Any => true,
        IfNoneMatch::Items(tags) => tags.iter().any(|given| given.weak_eq(tag)),
    };
    is_unchanged.then(|| response.status(StatusCode::NOT_MODIFIED).finish())
}

/// The ranges that lie in the file, or `None` for a header to ignore. actix's own parser takes an
/// inverted range, or a number over 64 bits, for no header at all.
fn satisfiable(header: &str, length: u64) -> Option<Vec<(u64, u64)>> {
    let (_, ranges) = header.split_once('=').filter(|(unit, _)| unit.eq_ignore_ascii_case("bytes"))?;
    let number =
        |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().unwrap_or(u64::MAX));
    let ranges = ranges.split(',').map(str::trim).filter(|range| !range.is_empty()).map(|range| {
        match range.split_once('-')? {
            ("", "") => None,
            ("", count) => Some(ByteRangeSpec::Last(number(count)?)),
            (first, "") => Some(ByteRangeSpec::From(number(first)?)),
            (first, last) => Some(ByteRangeSpec::FromTo(number(first)?, number(last)?)),
        }
    });
    Some(ranges.collect::<Option<Vec<_>>>()?.iter().filter_map(|range| range.to_satisfiable_range(length)).collect())
}
