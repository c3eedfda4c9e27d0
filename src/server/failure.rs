//! Every HTTP failure as `{code, message}` with the usual status.

use actix_web::body::{EitherBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{StatusCode, header};
use actix_web::middleware::Next;
use actix_web::{HttpResponse, ResponseError, web};

use super::routes::openai;
use crate::error::{Code, Error};

impl ResponseError for Error {
    fn status_code(&self) -> StatusCode {
        match self.code {
            Code::BadRequest | Code::ContextExceeded => StatusCode::BAD_REQUEST,
            Code::Unauthorized => StatusCode::UNAUTHORIZED,
            Code::Forbidden => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Conflict => StatusCode::CONFLICT,
            Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::UnsupportedMedia => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Code::Overloaded => StatusCode::SERVICE_UNAVAILABLE,
            Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        match self.code {
            Code::Internal => tracing::error!(error = self.message, "a request failed"),
            Code::Unauthorized => drop(response.insert_header((header::WWW_AUTHENTICATE, "Bearer"))),
            _ => {}
        }
        response.json(self)
    }
}

pub fn configure(config: &mut web::ServiceConfig) {
    config.app_data(
        web::PathConfig::default().error_handler(|error, _| Code::NotFound.because(error.to_string()).into()),
    );
}

/// A refusal is a response, not an error, so that outer middleware still adds its headers.
pub async fn refuse_or_continue<B: MessageBody>(
    verdict: Result<(), Error>,
    request: ServiceRequest,
    next: Next<B>,
) -> actix_web::Result<ServiceResponse<EitherBody<B>>> {
    match verdict {
        Ok(()) => Ok(next.call(request).await?.map_into_left_body()),
        Err(refusal) if openai::owns(request.path()) => {
            Ok(request.into_response(openai::refusal(&refusal)).map_into_right_body())
        }
        Err(refusal) => Ok(request.error_response(refusal).map_into_right_body()),
    }
}
