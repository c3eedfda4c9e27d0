//! Each stated limit's refusal, and a model that panics.

use std::path::Path;

use framewire::error::Code;
use framewire::models::sam2::{Candidate, Prompt, Resolution};
use framewire::nn::Precision;
use framewire::protocol::{Point, Suggest};
use framewire::runtime::{Model, Weighted};
use framewire::segment::{MaskModel, Segmenter};
use image::RgbImage;
use tungstenite::Message;

use crate::support::*;

#[test]
fn each_limit_is_named_in_its_refusal_and_only_an_oversized_message_closes_the_socket() {
    let limits = [
        ("max_message_mb", "3"),
        ("max_subscriptions_per_socket", "2"),
        ("max_requests_per_socket", "1"),
        ("max_live_sources", "1"),
        ("max_topics", "7"),
        ("queue_mb", "1"),
    ];
    let server = server(&limits);
    let (media, mut socket) = (server.upload(&photo("cat.png")).unwrap().0, server.socket().unwrap());
    let point = json!({ "x": 1, "y": 1, "label": 1 });
    let nested = (0..200).fold(json!(0), |inner, _| json!([inner]));
    for request in [
        json!({ "op": "subscribe", "topic": "app/1" }),
        json!({ "op": "subscribe", "topic": "app/2" }),
        json!({ "op": "live.open", "name": "a" }),
    ] {
        socket.call(request).unwrap();
    }
    // The server's own topics come at their own pace, so these take whatever room is left.
    for filler in 0..7 {
        socket.outcome(json!({ "op": "publish", "topic": format!("app/filler{filler}") })).unwrap();
    }
    for (request, code, cause) in [
        (json!({ "op": "subscribe", "topic": "app/3" }), "overloaded", "max_subscriptions_per_socket"),
        (json!({ "op": "live.open", "name": "b" }), "overloaded", "max_live_sources"),
        (json!({ "op": "live.open", "name": "b/picture" }), "bad_request", "slash"),
        (json!({ "op": "live.open", "name": "b", "url": "rtsp://127.0.0.1:1/" }), "forbidden", "live_hosts"),
        (json!({ "op": "publish", "topic": format!("app/{}", "x".repeat(300)) }), "bad_request", "256 bytes"),
        (json!({ "op": "publish", "topic": "app/1", "data": "x".repeat(2 << 20) }), "too_large", "queue_mb"),
        (json!({ "op": "publish", "topic": "app/4" }), "overloaded", "max_topics"),
        (json!({ "op": "publish", "topic": "app/1", "data": nested }), "bad_request", "depth"),
        (json!({ "op": "publish", "topic": "app/1", "data": vec![0; 2 << 20] }), "too_large", "1000000 values"),
        (
            json!({ "op": "suggest", "media": media, "frame": 0, "points": vec![&point; 65] }),
            "bad_request",
            "64 points",
        ),
    ] {
        socket.send(&request).unwrap();
        let refusal = socket.receive().unwrap();
        assert!(refusal["code"] == code && text(&refusal["message"]).contains(cause), "{refusal} is not about {cause}");
    }
    // One write, so that the second is read while the first is still in flight.
    for id in [100, 101] {
        let request = json!({ "id": id, "op": "prepare", "media": media, "frame": 0 });
        socket.stream.write(Message::binary(rmp_serde::to_vec(&request).unwrap())).unwrap();
    }
    socket.stream.flush().unwrap();
    assert!(
        text(&socket.receive_where(|reply| reply["id"] == 101).unwrap()["message"]).contains("max_requests_per_socket")
    );
    drop(socket.stream.send(Message::binary(vec![0; (3 << 20) + 1])));
    assert_eq!(socket.receive_where(|_| false).unwrap_err().to_string(), "closed with 1009");
}

/// Panics when it encodes frame 1, and when it is asked for three masks.
struct Fragile;

impl Model for Fragile {
    fn load(_: &Path, _: Precision) -> candle_core::Result<Self> {
        Ok(Self)
    }
}

impl Weighted for Fragile {
    fn size_bytes(&self) -> usize {
        1
    }
}

impl MaskModel for Fragile {
    type Embedding = Self;

    fn encode(&self, picture: &RgbImage, _: Resolution) -> candle_core::Result<Self> {
        assert_ne!(clips::number_in(picture), 1, "the encoder broke");
        Ok(Self)
    }

    fn decode(&self, _: &Self, _: &Prompt, candidates: usize) -> candle_core::Result<Vec<Candidate>> {
        assert_ne!(candidates, 3, "the decoder broke");
        Ok(vec![Candidate { score: 1.0, side: 1, logits: vec![1.0] }])
    }
}

#[tokio::test]
async fn a_panic_inside_a_model_fails_its_request_alone_and_says_what_happened() {
    let folder = tempfile::tempdir().unwrap();
    let app = app(folder.path(), &[("segment_model", folder.path().to_str().unwrap()), ("max_model_requests", "1")]);
    clips::plain(&folder.path().join("clip.mp4"));
    let bytes = std::fs::read(folder.path().join("clip.mp4")).unwrap();
    let media =
        app.library.upload("clip".into(), None, futures_util::stream::iter([Ok(bytes.into())])).await.unwrap().id;
    let segmenter =
        Segmenter::<Fragile>::new(&app.settings, app.library.clone(), app.models.clone(), app.scheduler.clone());
    for (frame, candidates, cause) in
        [(1, 1, Some("the encoder broke")), (2, 3, Some("the decoder broke")), (2, 1, None)]
    {
        let points = Some(vec![Point { x: 1.0, y: 1.0, label: 1 }]);
        let request =
            Suggest { media: media.clone(), frame, points, candidates: Some(candidates), ..Suggest::default() };
        let failure = segmenter.suggest(&request, &Default::default(), drop).await.err();
        assert_eq!(failure.as_ref().map(|error| error.code), cause.map(|_| Code::Internal));
        assert!(failure.zip(cause).is_none_or(|(error, cause)| error.message.contains(cause)));
    }
}

#[test]
fn topics_that_were_only_looked_at_make_room() {
    let server = server(&[("max_topics", "3")]);
    let mut socket = server.socket().unwrap();
    for topic in (0..10).map(|number| format!("app/{number}")) {
        socket.subscribe(&topic).unwrap();
        socket.call(json!({ "op": "unsubscribe", "topic": topic })).unwrap();
    }
}
