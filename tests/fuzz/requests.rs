//! Any bytes, through both of the socket's decoders.

#![no_main]

use framewire::error::Code;
use framewire::protocol::{Data, Encoding};
use framewire::server::{Action, Request};

libfuzzer_sys::fuzz_target!(|message: &[u8]| {
    for encoding in Encoding::ALL {
        match Request::parse(encoding, message).1 {
            Err(error) => assert!(matches!(error.code, Code::BadRequest | Code::TooLarge), "{error}"),
            // What a client publishes is encoded again for subscribers, which may refuse it but not panic.
            Ok(Request { action: Action::Publish(request), .. }) => {
                let fields = Data { data: request.data };
                Encoding::ALL.iter().for_each(|encoding| drop(encoding.encode(&fields)));
            }
            Ok(_) => {}
        }
    }
});
