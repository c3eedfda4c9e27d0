//! Both decoders, on messages that are well formed, damaged, and random.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Request;
use crate::error::Code;
use crate::protocol::Encoding;

const OPS: [&str; 9] =
    ["ping", "publish", "subscribe", "suggest", "chat", "propagate", "live.frame", "object.set", "nothing"];
const FIELDS: [&str; 12] =
    ["id", "topic", "data", "after", "media", "frame", "points", "box", "messages", "name", "time", "image"];

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (0..9u32).prop_map(Value::from),
        // Quarters are exact in both encodings.
        any::<i32>().prop_map(|quarters| json!(f64::from(quarters) / 4.0)),
        "\\PC{0,8}".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 24, 5, |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from), map(inner)]
    })
}

fn map(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((prop::sample::select(&FIELDS[..]), values), 0..5).prop_map(Value::from_iter)
}

fn request() -> impl Strategy<Value = Value> {
    (prop::sample::select(&OPS[..]), map(value())).prop_map(|(op, mut fields)| {
        fields["op"] = op.into();
        fields
    })
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn both_encodings_agree_on_a_request_and_its_id(request in request()) {
        let [json, msgpack] = Encoding::ALL.map(|encoding| {
            let (id, parsed) = Request::parse(encoding, &encoding.encode(&request).unwrap());
            (id, parsed.map(|parsed| parsed.op.name).map_err(|error| error.code))
        });
        prop_assert_eq!(json, msgpack);
        prop_assert_eq!(json.0, request["id"].as_i64());
    }

    #[test]
    fn a_message_cut_short_is_refused_and_a_damaged_one_is_never_the_servers_fault(
        request in request(),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
        noise in prop::collection::vec(any::<u8>(), 0..64),
    ) {
        for encoding in Encoding::ALL {
            let mut bytes = encoding.encode(&request).unwrap().to_vec();
            let code = |bytes: &[u8]| Request::parse(encoding, bytes).1.err().map(|error| error.code);
            prop_assert_eq!(code(&bytes[..damage[0].0.index(bytes.len())]), Some(Code::BadRequest));
            damage.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
            prop_assert!([&bytes, &noise].iter().all(|bytes| matches!(code(bytes), None | Some(Code::BadRequest))));
        }
    }
}

#[test]
fn a_million_values_is_the_most_whatever_their_size() {
    for (count, code) in [(999_000, None), (1_000_001, Some(Code::TooLarge))] {
        let request = json!({ "op": "publish", "topic": "x".repeat(2000), "data": vec![0; count] });
        for encoding in Encoding::ALL {
            assert_eq!(
                Request::parse(encoding, &encoding.encode(&request).unwrap()).1.err().map(|error| error.code),
                code
            );
        }
    }
}
