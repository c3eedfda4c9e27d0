use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::queue::Queue;
use super::*;
use crate::settings::Sources;

fn hub(queue_events: usize) -> Arc<Hub> {
    let sources = Sources::default().set("queue_events", &queue_events.to_string()).unwrap();
    Arc::new(Hub::new(&sources.set("queue_mb", "1").unwrap().set("socket_queues_mb", "1").unwrap().finish().unwrap()))
}

fn subscribe(hub: &Arc<Hub>, topic: &str, outbox: &Arc<Outbox>, after: Option<&Cursor>) -> Subscription {
    hub.subscribe(topic, outbox, after, None, |done: &Subscribed| Encoding::Json.encode(done).map(Some)).unwrap()
}

impl Sink for Vec<Value> {
    fn reply(&mut self, message: &[u8]) {
        self.push(serde_json::from_slice(message).unwrap());
    }

    fn event(&mut self, lagged: Option<&[u8]>, event: Arc<Event>) {
        lagged.into_iter().chain([&event.message.bytes(Encoding::Json)[..]]).for_each(|message| self.reply(message));
    }
}

fn drain(outbox: &Outbox) -> Vec<Value> {
    let mut messages = Vec::new();
    outbox.drain(&mut messages, std::task::Waker::noop());
    messages
}

#[derive(Clone, Debug)]
enum Step {
    Push { is_terminal: bool, padding: usize },
    Pop,
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_queue_keeps_order_bounds_and_terminals_and_counts_every_gap(
        events in 1..12usize,
        bytes in 300..2000usize,
        steps in prop::collection::vec(prop_oneof![
            3 => (prop::bool::weighted(0.1), 0..200usize).prop_map(|(is_terminal, padding)| Step::Push { is_terminal, padding }),
            1 => Just(Step::Pop),
        ], 0..200),
    ) {
        // The model is the rule in words: while over a bound, drop the oldest ordinary event but the newest.
        let (mut queue, mut model) = (Queue::after(0), Vec::<Arc<Event>>::new());
        let (mut seq, mut delivered, mut owed_terminals) = (0, 0, Vec::new());
        for step in steps.into_iter().chain(std::iter::repeat_n(Step::Pop, 12)) {
            match step {
                Step::Push { is_terminal, padding } => {
                    seq += 1;
                    let kind = if is_terminal { Kind::Done } else { Kind::Data };
                    let event = Arc::new(Event::new("t", seq, kind, &json!({ "data": "x".repeat(padding) })).unwrap());
                    owed_terminals.extend(is_terminal.then_some(seq));
                    model.push(event.clone());
                    let is_over = |model: &[Arc<Event>]| model.len() > events || model.iter().map(|event| event.size_bytes()).sum::<usize>() > bytes;
                    while is_over(&model) && let Some(oldest) = model[..model.len() - 1].iter().position(|event| !event.is_terminal()) {
                        model.remove(oldest);
                    }
                    let fits = queue.push(event, Bounds { events, bytes });
                    prop_assert_eq!(fits, !is_over(&model));
                    if !fits {
                        return Ok(());
                    }
                    prop_assert!(queue.size_bytes() <= bytes);
                }
                Step::Pop => if let Some((dropped, event)) = queue.pop() {
                    prop_assert_eq!(event.seq, model.remove(0).seq);
                    delivered += dropped + 1;
                    prop_assert_eq!(event.seq, delivered);
                    owed_terminals.retain(|owed| *owed != event.seq);
                },
            }
        }
        prop_assert_eq!((delivered, owed_terminals, queue.size_bytes()), (seq, vec![], 0));
    }
}

#[test]
fn a_slow_subscriber_gets_lagged_its_terminal_and_the_newest() {
    let (hub, empty) = (hub(3), json!({}));
    let outbox = hub.outbox(Encoding::Json);
    let _subscription = subscribe(&hub, "t", &outbox, None);
    for seq in 1..=10 {
        hub.publish("t", if seq == 4 { Kind::Done } else { Kind::Data }, &empty);
    }
    let lagged = |dropped| json!({ "topic": "t", "type": "lagged", "dropped": dropped });
    let event = |seq, kind| json!({ "topic": "t", "seq": seq, "type": kind });
    assert_eq!(drain(&outbox)[1..], [lagged(3), event(4, "done"), lagged(4), event(9, "data"), event(10, "data")]);
}

#[test]
fn terminals_alone_overflow_the_socket() {
    let hub = hub(2);
    let outbox = hub.outbox(Encoding::Json);
    let _subscription = subscribe(&hub, "t", &outbox, None);
    for expected in [None, None, Some(Overflow::Terminals)] {
        hub.publish("t", Kind::Done, &json!({}));
        assert_eq!(outbox.overflow(), expected);
    }
}

#[test]
fn queues_take_turns_under_one_byte_cap() {
    let hub = hub(256);
    let outbox = hub.outbox(Encoding::Json);
    let _subscriptions = ["big", "bigger", "small"].map(|topic| subscribe(&hub, topic, &outbox, None));
    for _ in 0..8 {
        hub.publish("big", Kind::Data, &json!({ "data": "x".repeat(100_000) }));
        hub.publish("bigger", Kind::Data, &json!({ "data": "x".repeat(120_000) }));
        hub.publish("small", Kind::Data, &json!({}));
    }
    let events: Vec<_> = drain(&outbox).into_iter().filter(|message| message["type"] == "data").collect();
    assert!(events.iter().map(|event| event.to_string().len()).sum::<usize>() <= 1 << 20);
    assert_eq!(events.iter().filter(|event| event["topic"] == "small").count(), 8);
    assert_eq!(events[2]["topic"], "small");
}

#[test]
fn replay_then_the_last_terminal_then_nothing_outlive_the_subscribers() {
    let hub = hub(256);
    let come_back = |after: Option<&Cursor>| {
        let outbox = hub.outbox(Encoding::Json);
        let _subscription = subscribe(&hub, "t", &outbox, after);
        drain(&outbox)
    };
    let cursor: Cursor = serde_json::from_value(come_back(None).remove(0)).unwrap();
    for kind in [Kind::Data, Kind::Done, Kind::Data] {
        hub.publish("t", kind, &json!({}));
    }
    let outline = |messages: Vec<Value>| {
        (
            messages[0]["recovered"] == true,
            messages[1..].iter().map(|event| event["seq"].as_u64().unwrap()).collect::<Vec<_>>(),
        )
    };
    assert_eq!(outline(come_back(Some(&cursor))), (true, vec![1, 2, 3]));
    assert_eq!(outline(come_back(None)), (false, vec![]));
    hub.expire(Instant::now() + Duration::from_secs(61));
    assert_eq!(outline(come_back(Some(&cursor))), (false, vec![2]));
    hub.expire(Instant::now() + Duration::from_secs(601));
    assert_eq!(hub.topic_count(), 0);
    assert_eq!(outline(come_back(Some(&cursor))), (false, vec![]));
}

fn outline(outbox: &Outbox) -> Vec<String> {
    let line = |message: &Value| {
        format!("{} {}", message["type"].as_str().unwrap(), message.get("dropped").unwrap_or(&message["seq"]))
    };
    drain(outbox).iter().filter(|message| message["topic"] == "t").map(line).collect()
}

#[test]
fn a_queue_holds_one_picture_of_any_size_and_a_newcomer_gets_the_newest() {
    let (hub, large) = (hub(256), json!({ "image": "x".repeat(2 << 20) }));
    let (early, late) = (hub.outbox(Encoding::Json), hub.outbox(Encoding::Json));
    let _early = subscribe(&hub, "t", &early, None);
    for kind in [Kind::Picture, Kind::Done, Kind::Picture, Kind::Picture] {
        hub.publish("t", kind, if kind == Kind::Picture { &large } else { &Value::Null });
    }
    let _late = subscribe(&hub, "t", &late, None);
    assert_eq!(outline(&early), ["lagged 1", "done 2", "lagged 1", "picture 4"]);
    assert_eq!(outline(&late), ["picture 4"]);
}

#[test]
fn a_mirror_closes_a_gap_with_every_terminal_or_else_sends_its_viewers_away() {
    let (server, relay) = (hub(3), hub(256));
    let outbox = relay.outbox(Encoding::Json);
    let _viewer = relay.join("t", &outbox, server.opening("t", None, None).unwrap(), |_: &_| Ok(None)).unwrap();
    let miss = |kinds: &[Kind]| {
        kinds.iter().for_each(|kind| server.publish("t", *kind, &json!({})));
        let asked = relay.cursor("t");
        relay.catch_up("t", &asked, server.backlog("t", &asked));
    };
    miss(&[Kind::Done, Kind::Data, Kind::Failed, Kind::Data, Kind::Data, Kind::Data, Kind::Data]);
    assert_eq!(outline(&outbox), ["done 1", "lagged 1", "failed 3", "lagged 1", "data 5", "data 6", "data 7"]);
    let event = |seq| vec![Arc::new(Event::new("t", seq, Kind::Data, &json!({})).unwrap())];
    assert_eq!([7, 9].map(|seq| relay.repeat("t", &server.cursor("t").epoch, event(seq))), [true, false]);
    assert_eq!((outline(&outbox), outbox.overflow()), (vec![], None));
    miss(&[Kind::Done; 7]);
    assert_eq!(outbox.overflow(), Some(Overflow::Terminals));
}

#[test]
fn a_burst_reaches_each_subscriber_once_even_one_that_joins_in_its_middle() {
    let hub = hub(256);
    let (early, late, mut burst) = (hub.outbox(Encoding::Json), hub.outbox(Encoding::Json), Burst::new(hub.clone()));
    let _early = subscribe(&hub, "t", &early, None);
    burst.publish("t".into(), Kind::Data, &json!({})).unwrap();
    let _late = subscribe(&hub, "t", &late, None);
    burst.publish("t".into(), Kind::Data, &json!({})).unwrap();
    drop(burst);
    assert_eq!(
        (outline(&early), outline(&late)),
        (vec!["data 1".to_owned(), "data 2".into()], vec!["data 2".to_owned()])
    );
}
