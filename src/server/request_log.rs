//! A span for each HTTP request, and a line at `debug` once its answer begins.

use std::time::Instant;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use tracing::Instrument;

use crate::logging::elapsed_ms;

pub async fn trace<B: MessageBody>(request: ServiceRequest, next: Next<B>) -> actix_web::Result<ServiceResponse<B>> {
    // The query is left out, since it can hold a ticket. At `debug`, the span costs byte ranges nothing by default.
    let span = tracing::debug_span!("request", method = %request.method(), path = request.path());
    if span.is_disabled() {
        return next.call(request).await;
    }
    let received = Instant::now();
    let response = next.call(request).instrument(span.clone()).await;
    let status =
        response.as_ref().map_or_else(|error| error.as_response_error().status_code(), |answer| answer.status());
    span.in_scope(|| {
        tracing::debug!(status = status.as_u16(), run_ms = elapsed_ms(received), "a request was answered")
    });
    response
}
