use std::io::Read;

use tungstenite::Message;

use crate::support::*;

#[test]
fn both_encodings_carry_the_same_events_with_bytes_as_base64_in_json() {
    let server = server(&[]);
    let mut readers =
        [None, Some("framewire.v1.json")].map(|subprotocol| server.socket_with("/v1/ws", subprotocol).unwrap());
    readers.iter_mut().for_each(|reader| drop(reader.subscribe("app/a").unwrap()));
    let mut writer = server.socket().unwrap();
    writer.stream.send(Message::binary(&b"\x83\xa2op\xa7publish\xa5topic\xa5app/a\xa4data\xc4\x03abc"[..])).unwrap();
    writer.call(json!({ "op": "publish", "topic": "app/a", "data": { "n": [1.5, null] }, "terminal": true })).unwrap();
    for reader in &mut readers {
        assert_eq!(reader.receive().unwrap(), json!({ "topic": "app/a", "seq": 1, "type": "data", "data": "YWJj" }));
        assert_eq!(
            reader.receive().unwrap(),
            json!({ "topic": "app/a", "seq": 2, "type": "done", "data": { "n": [1.5, null] } })
        );
    }

    let [gone, stayed] = &mut readers;
    gone.call(json!({ "op": "unsubscribe", "topic": "app/a" })).unwrap();
    writer.call(json!({ "op": "publish", "topic": "app/a", "data": 3 })).unwrap();
    assert_eq!(stayed.receive().unwrap()["seq"], 3);
    gone.subscribe("app/b").unwrap();
    writer.call(json!({ "op": "publish", "topic": "app/b", "data": 4 })).unwrap();
    assert_eq!(gone.receive().unwrap()["topic"], "app/b");
}

#[test]
fn a_malformed_request_fails_alone_and_says_why() {
    let server = server(&[]);
    let mut socket = server.socket_with("/v1/ws", None).unwrap();
    let deep = "[".repeat(100_000);
    for (message, id, code, cause) in [
        ("{nope", None, "bad_request", "not valid JSON"),
        (&deep, None, "bad_request", "recursion"),
        ("[1]", None, "bad_request", "a map"),
        (r#"{"id": "x", "op": "ping"}"#, None, "bad_request", "`id`"),
        (r#"{"id": 1}"#, Some(1), "bad_request", "`op`"),
        (r#"{"id": 2, "op": "dance"}"#, Some(2), "bad_request", "dance"),
        (r#"{"id": 3, "op": "suggest", "media": "m", "frame": "one"}"#, Some(3), "bad_request", "frame"),
        (r#"{"id": 4, "op": "subscribe", "topic": "app/a", "afetr": 1}"#, Some(4), "bad_request", "afetr"),
        (r#"{"id": 5, "op": "subscribe", "topic": "job/none"}"#, Some(5), "not_found", "none"),
        (r#"{"op": "publish", "topic": "models", "data": 1}"#, None, "forbidden", "app/"),
    ] {
        socket.stream.send(Message::text(message)).unwrap();
        let reply = socket.receive().unwrap();
        assert_eq!((reply["id"].as_u64(), text(&reply["type"]), text(&reply["code"])), (id, "failed", code));
        assert!(text(&reply["message"]).contains(cause), "{reply}");
    }
    socket.stream.send(Message::binary(vec![0x91; 100_000])).unwrap();
    assert_eq!(socket.receive().unwrap()["code"], "bad_request");
    socket.call(json!({ "op": "ping" })).unwrap();
}

#[test]
fn a_stalled_reader_gets_few_old_events_an_exact_gap_every_terminal_and_the_newest() {
    const EVENTS: u64 = 20_000;
    let server = server(&[]);
    let (mut reader, mut writer) = (server.socket().unwrap(), server.socket().unwrap());
    reader.subscribe("app/a").unwrap();
    for seq in 1..=EVENTS {
        writer
            .send(&json!({ "op": "publish", "topic": "app/a", "data": seq, "terminal": seq % 5000 == 2500 }))
            .unwrap();
    }
    // The stall lasts until the last event is in the reader's queue, so its thread must have had a turn.
    writer.subscribe("app/barrier").unwrap();
    for _ in 0..2 {
        reader.send(&json!({ "op": "publish", "topic": "app/barrier" })).unwrap();
        writer.receive().unwrap();
    }

    let (mut accounted, mut received, mut terminals) = (0, 0, 0);
    while accounted < EVENTS {
        let event = reader.receive().unwrap();
        accounted += event["dropped"].as_u64().unwrap_or(1);
        if event["type"] != "lagged" {
            assert_eq!([&event["seq"], &event["data"]], [accounted; 2]);
            received += 1;
            terminals += u32::from(event["type"] == "done");
        }
    }
    assert!(received <= 512 && terminals == 4, "{received} events, {terminals} terminals");
}

#[test]
fn events_that_the_kernel_takes_only_in_part_stay_whole_among_replies() {
    let (server, mut random) = (server(&[]), fastrand::Rng::with_seed(1));
    let mut writer = server.socket().unwrap();
    // A lone reader is written to by itself, and those that share a thread together.
    for (topic, reader_count) in
        [("app/lone", 1), ("app/many", 2 * std::thread::available_parallelism().unwrap().get())]
    {
        let mut readers: Vec<_> = (0..reader_count).map(|_| server.socket().unwrap()).collect();
        for reader in &mut readers {
            reader.subscribe(topic).unwrap();
            socket2::SockRef::from(reader.stream.get_ref()).set_recv_buffer_size(128 << 10).unwrap();
        }
        // Reading only now and then leaves the connections full at every point of a message.
        for _ in 0..60 {
            let texts = [(); 4].map(|()| random.alphabetic().to_string().repeat(random.usize(..230_000)));
            let mut pings = vec![Vec::new(); reader_count];
            for text in &texts {
                writer.call(json!({ "op": "publish", "topic": topic, "data": text })).unwrap();
                let asker = random.usize(..reader_count);
                pings[asker].extend(random.bool().then(|| readers[asker].start(json!({ "op": "ping" })).unwrap()));
            }
            for (reader, pings) in readers.iter_mut().zip(pings) {
                for text in &texts {
                    assert!(reader.receive_where(|message| message["topic"] == topic).unwrap()["data"] == *text);
                }
                pings
                    .into_iter()
                    .for_each(|id| assert_eq!(reader.receive().unwrap(), json!({ "id": id, "type": "done" })));
            }
        }
    }
}

#[test]
fn a_socket_buried_in_terminals_is_closed_and_recovers_by_subscribing_again() {
    let server = server(&[("queue_events", "8")]);
    let (mut reader, mut writer) = (server.socket().unwrap(), server.socket().unwrap());
    let epoch = reader.subscribe("app/a").unwrap()["epoch"].take();
    for _ in 0..400 {
        writer.call(json!({ "op": "publish", "topic": "app/a", "terminal": true })).unwrap();
    }
    assert_eq!(reader.receive_where(|_| false).unwrap_err().to_string(), "closed with 4001");

    for (seen, recovered, next) in [(395, true, 396), (10, false, 400)] {
        let mut reader = server.socket().unwrap();
        reader.start(json!({ "op": "subscribe", "topic": "app/a", "after": { "epoch": epoch, "seq": seen } })).unwrap();
        assert_eq!(
            reader.receive().unwrap(),
            json!({ "id": 1, "type": "done", "epoch": epoch, "seq": 400, "recovered": recovered })
        );
        assert_eq!(reader.receive().unwrap()["seq"], next);
    }
}

#[test]
fn heartbeats_keep_a_live_peer_and_drop_a_silent_one() {
    let server = server(&[("heartbeat_secs", "1"), ("socket_timeout_secs", "3")]);
    let (mut live, mut silent) = (server.socket().unwrap(), server.socket().unwrap());
    for _ in 0..4 {
        assert!(matches!(live.stream.read().unwrap(), Message::Ping(_)));
    }
    live.call(json!({ "op": "ping" })).unwrap();
    let mut unread = Vec::new();
    silent.stream.get_mut().read_to_end(&mut unread).unwrap();
    assert!(unread.ends_with(b"no pong came in time"));
}

#[test]
fn text_that_is_not_utf_8_closes_with_1007() {
    use tungstenite::protocol::frame::{Frame, coding};
    let server = server(&[]);
    let mut socket = server.socket_with("/v1/ws", None).unwrap();
    socket
        .stream
        .send(tungstenite::Message::Frame(Frame::message(vec![0xff], coding::OpCode::Data(coding::Data::Text), true)))
        .unwrap();
    assert_eq!(socket.receive().unwrap_err().to_string(), "closed with 1007");
}

#[test]
fn a_result_that_is_too_large_for_a_queue_is_reported_as_lagged() {
    let server = server(&[("queue_mb", "1")]);
    ffmpeg("-f lavfi -i color=s=1200x1000 -frames:v 1 {}", &[&server.scratch("a.png")]).unwrap();
    let ((media, _), mut socket) = (server.upload(&server.scratch("a.png")).unwrap(), server.socket().unwrap());
    // Every second pixel, which takes a character each.
    let rle = json!({ "size": [1000, 1200], "counts": format!("111{}", "0".repeat(1_199_997)) });
    let objects = json!([{ "label": "dots", "prompts": [{ "frame": 0, "rle": rle }] }]);
    let queued = socket.call(json!({ "op": "propagate", "media": media, "objects": objects })).unwrap();
    let kinds = Vec::from_iter(socket.follow_job(&queued["job"]).unwrap().iter_mut().map(|event| event["type"].take()));
    assert!(kinds.contains(&json!("lagged")) && !kinds.contains(&json!("result")), "{kinds:?}");
}
