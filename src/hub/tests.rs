use std::cell::RefCell;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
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

thread_local! {
    static FANOUT: (Fanout, RefCell<LocalBoxFuture<'static, ()>>) = {
        let (fanout, deliveries) = Fanout::new();
        (fanout, deliveries.boxed_local().into())
    };
}

fn deliver() {
    // It may yield once on the way.
    for _ in 0..2 {
        FANOUT.with(|(_, deliveries)| deliveries.borrow_mut().as_mut().now_or_never());
    }
}

fn new_outbox(hub: &Hub) -> Arc<Outbox> {
    FANOUT.with(|(fanout, _)| hub.outbox(Encoding::Json, fanout, None))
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
    deliver();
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
    let outbox = new_outbox(&hub);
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
    // They pile up in the socket's queue, or else in that of a fanout that gets no turn.
    for fanout_turn in [deliver, || {}] {
        let hub = hub(2);
        let outbox = new_outbox(&hub);
        let _subscription = subscribe(&hub, "t", &outbox, None);
        for expected in [None, None, Some(Overflow::Terminals)] {
            hub.publish("t", Kind::Done, &json!({}));
            fanout_turn();
            assert_eq!(outbox.overflow(), expected);
        }
    }
}

#[test]
fn queues_take_turns_under_one_byte_cap() {
    let hub = hub(256);
    let outbox = new_outbox(&hub);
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
        let outbox = new_outbox(&hub);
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
    let summary = |message: &Value| {
        format!("{} {}", message["type"].as_str().unwrap(), message.get("dropped").unwrap_or(&message["seq"]))
    };
    drain(outbox).iter().filter(|message| message["topic"] == "t").map(summary).collect()
}

#[test]
fn a_queue_holds_one_picture_of_any_size_and_a_newcomer_gets_the_newest() {
    let (hub, large) = (hub(256), json!({ "image": "x".repeat(2 << 20) }));
    let (early, late) = (new_outbox(&hub), new_outbox(&hub));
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
    let outbox = new_outbox(&relay);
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
    let (early, late, mut burst) = (new_outbox(&hub), new_outbox(&hub), Burst::new(hub.clone()));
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

/// Takes or refuses as told, and writes to the same stream as the outbox's drainer.
#[derive(Default)]
struct ScriptedWriter {
    refuses: AtomicBool,
    stream: parking_lot::Mutex<Vec<Value>>,
}

impl DirectWrite for ScriptedWriter {
    fn offer(&self, batch: &mut EventBatch) -> bool {
        if self.refuses.load(Relaxed) {
            return false;
        }
        batch.events.iter().for_each(|event| self.stream.lock().event(None, event.clone()));
        true
    }
}

#[derive(Clone, Debug)]
enum Move {
    Publish { topic: usize, is_terminal: bool },
    Resubscribe { topic: usize },
    Refuse(bool),
    Deliver,
    Drain,
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn direct_writes_and_the_queues_together_keep_order_and_terminals_and_count_every_gap(
        moves in prop::collection::vec(prop_oneof![
            12 => (0..2usize, prop::bool::weighted(0.05)).prop_map(|(topic, is_terminal)| Move::Publish { topic, is_terminal }),
            1 => (0..2usize).prop_map(|topic| Move::Resubscribe { topic }),
            1 => any::<bool>().prop_map(Move::Refuse),
            3 => Just(Move::Deliver),
            2 => Just(Move::Drain),
        ], 0..150),
    ) {
        let (hub, direct, names) = (hub(4), Arc::new(ScriptedWriter::default()), ["a", "b"]);
        let outbox = FANOUT.with(|(fanout, _)| hub.outbox(Encoding::Json, fanout, Some(direct.clone())));
        let join = |name: &'static str| {
            let answer = |done: &Subscribed| Encoding::Json.encode(&json!({ "topic": name, "start": done.cursor.seq })).map(Some);
            Some(hub.subscribe(name, &outbox, None, None, answer).unwrap())
        };
        // Another subscriber keeps each group, and what waits in it, across a resubscription.
        let _others = names.map(|name| subscribe(&hub, name, &new_outbox(&hub), None));
        let (mut subscriptions, mut terminals) = (names.map(join), Vec::new());
        for step in moves.into_iter().chain([Move::Deliver, Move::Drain]) {
            match step {
                Move::Publish { topic, is_terminal } => {
                    hub.publish(names[topic], if is_terminal { Kind::Done } else { Kind::Data }, &json!({}));
                    terminals.extend(is_terminal.then(|| (names[topic], hub.cursor(names[topic]).seq)));
                }
                Move::Resubscribe { topic } => {
                    subscriptions[topic] = None;
                    subscriptions[topic] = join(names[topic]);
                }
                Move::Refuse(refuses) => direct.refuses.store(refuses, Relaxed),
                Move::Deliver => deliver(),
                Move::Drain => outbox.drain(&mut *direct.stream.lock(), std::task::Waker::noop()),
            }
        }
        prop_assume!(outbox.overflow().is_none());
        for name in names {
            let mut seq = 0;
            for message in direct.stream.lock().iter().filter(|message| message["topic"] == name) {
                if let Some(start) = message["start"].as_u64() {
                    seq = start;
                } else if let Some(dropped) = message["dropped"].as_u64() {
                    prop_assert!((seq + 1..=seq + dropped).all(|missed| !terminals.contains(&(name, missed))));
                    seq += dropped;
                } else {
                    seq += 1;
                    prop_assert_eq!(&message["seq"], seq);
                }
            }
            prop_assert_eq!(seq, hub.cursor(name).seq);
        }
    }
}

#[test]
fn a_fanout_gives_up_its_thread_though_each_topic_has_less_than_a_turn() {
    let (hub, (fanout, deliveries), names) = (hub(256), Fanout::new(), ["a", "b", "c"]);
    let (direct, audience) = (Arc::new(ScriptedWriter::default()), fanout::SUBSCRIBERS_PER_TURN / 2);
    let join = |name| {
        let outbox = hub.outbox(Encoding::Json, &fanout, Some(direct.clone()));
        hub.subscribe(name, &outbox, None, None, |_: &_| Ok(None)).unwrap()
    };
    let _subscriptions: Vec<_> = names.repeat(audience).into_iter().map(join).collect();
    names.into_iter().for_each(|name| hub.publish(name, Kind::Data, &json!({})));
    let mut deliveries = std::pin::pin!(deliveries);
    for topics_served in [2, 3] {
        deliveries.as_mut().now_or_never();
        assert_eq!(direct.stream.lock().len(), topics_served * audience);
    }
}
