//! A publisher and many subscribers of one new topic, on one thread. Every subscriber must get
//! every event, in order.

use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use serde_json::{Value, json};

use super::PATIENCE;
use super::report::{Timings, milliseconds};
use super::wire::Wire;

/// Half of a default queue, so that a subscriber that keeps reading never loses an event.
pub const FLOOD_WINDOW_EVENTS: usize = 128;
/// A flood makes too many deliveries to time them all.
const FLOOD_DELIVERIES_PER_SAMPLE: usize = 64;
const READ_BUFFER_BYTES: usize = 256 << 10;
const SOCKETS_PER_POLL: usize = 1024;

pub struct Audience {
    pub topic: String,
    publisher: Wire,
    subscribers: Vec<Wire>,
    poll: Poll,
    ready: Events,
    buffer: Vec<u8>,
    tally: Tally,
}

struct Tally {
    /// An event's text up to its `seq`.
    prefix: String,
    data: Value,
    /// By event: when it was sent, and how many subscribers are still without it.
    events: Vec<(Instant, usize)>,
    /// How many events have reached everyone.
    completed: usize,
    /// By subscriber.
    received: Vec<usize>,
    deliveries_per_sample: usize,
    latencies: Timings,
}

impl Audience {
    pub fn join(address: &str, subscriber_count: usize) -> Result<Self> {
        ensure!(subscriber_count > 0, "there must be a subscriber");
        let (topic, poll) = (format!("app/{:08x}", fastrand::u32(..)), Poll::new()?);
        let mut subscribers = Vec::new();
        for index in 0..subscriber_count {
            let wire = Wire::subscribed(address, &topic)?;
            wire.stream.set_nonblocking(true)?;
            poll.registry().register(&mut SourceFd(&wire.stream.as_raw_fd()), Token(index), Interest::READABLE)?;
            subscribers.push(wire);
        }
        let object = json!({ "track": 3, "label": "person", "score": 0.98, "box": [41.5, 20.25, 180.25, 210.75], "source": "model" });
        let tally = Tally {
            prefix: format!(r#"{{"topic":"{topic}","seq":"#),
            data: json!({ "frame": 1234, "time": 41.125, "objects": [object, object] }),
            events: Vec::new(),
            completed: 0,
            received: vec![0; subscriber_count],
            deliveries_per_sample: 1,
            latencies: Timings::default(),
        };
        let (ready, buffer) = (Events::with_capacity(SOCKETS_PER_POLL), vec![0; READ_BUFFER_BYTES]);
        Ok(Self { topic, publisher: Wire::connect(address)?, subscribers, poll, ready, buffer, tally })
    }

    /// How many events there have been, which is also the last one's `seq`.
    pub fn published(&self) -> usize {
        self.tally.events.len()
    }

    /// Only reads, and answers pings.
    pub fn listen_until(&mut self, deadline: Instant) -> Result<()> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            self.receive(left)?;
        }
        Ok(())
    }

    /// This and the other ways to publish return once all is delivered, with the latencies.
    pub fn steady(&mut self, events_per_sec: u32, secs: u32) -> Result<Timings> {
        self.tally.deliveries_per_sample = 1;
        let started = Instant::now();
        for event in 0..events_per_sec * secs {
            self.listen_until(started + Duration::from_secs(event.into()) / events_per_sec)?;
            self.publish(1, false)?;
        }
        self.settle()
    }

    /// Keeps `window_events` undelivered, until `is_over` accepts the count published so far.
    pub fn flood(&mut self, window_events: usize, is_over: impl Fn(usize) -> bool) -> Result<Timings> {
        ensure!(window_events > 0, "the window must hold an event");
        self.tally.deliveries_per_sample = FLOOD_DELIVERIES_PER_SAMPLE;
        let earlier = self.published();
        while !is_over(self.published() - earlier) {
            self.catch_up(window_events - 1)?;
            self.publish(window_events - self.undelivered(), false)?;
        }
        self.settle()
    }

    pub fn terminal(&mut self) -> Result<Timings> {
        self.tally.deliveries_per_sample = 1;
        self.publish(1, true)?;
        self.settle()
    }

    fn undelivered(&self) -> usize {
        self.published() - self.tally.completed
    }

    fn publish(&mut self, count: usize, is_terminal: bool) -> Result<()> {
        let request = json!({ "op": "publish", "topic": self.topic, "data": self.tally.data, "terminal": is_terminal });
        self.tally.events.extend(std::iter::repeat_n((Instant::now(), self.subscribers.len()), count));
        self.publisher.send(&request, count)
    }

    fn settle(&mut self) -> Result<Timings> {
        self.catch_up(0)?;
        Ok(std::mem::take(&mut self.tally.latencies))
    }

    fn catch_up(&mut self, allowed_undelivered: usize) -> Result<()> {
        let started = Instant::now();
        while self.undelivered() > allowed_undelivered {
            ensure!(started.elapsed() < PATIENCE, "event {} never reached everyone", self.tally.completed + 1);
            self.receive(PATIENCE)?;
        }
        Ok(())
    }

    fn receive(&mut self, timeout: Duration) -> Result<()> {
        self.poll.poll(&mut self.ready, Some(timeout))?;
        for event in &self.ready {
            let Token(index) = event.token();
            // A short read has emptied the socket, which saves the call that would say so.
            let mut count = READ_BUFFER_BYTES;
            while count == READ_BUFFER_BYTES {
                count = self.subscribers[index].read(&mut self.buffer, |text| self.tally.count(index, text))?;
            }
        }
        Ok(())
    }
}

impl Tally {
    fn count(&mut self, subscriber: usize, text: &[u8]) -> Result<()> {
        let event = self.received[subscriber];
        ensure!(
            event < self.events.len() && self.seq_of(text) == Some(event + 1),
            "subscriber {subscriber} expected event {}, and got {}",
            event + 1,
            String::from_utf8_lossy(text)
        );
        // Parsing for every subscriber would cost more than the server's own work.
        if subscriber == 0 {
            let message: Value = serde_json::from_slice(text)?;
            ensure!(message["data"] == self.data, "an event's data changed on the way: {message}");
        }
        self.received[subscriber] += 1;
        let (sent_at, waiting) = &mut self.events[event];
        if (subscriber + event).is_multiple_of(self.deliveries_per_sample) {
            self.latencies.0.push(milliseconds(sent_at.elapsed()));
        }
        *waiting -= 1;
        self.completed += usize::from(*waiting == 0);
        Ok(())
    }

    fn seq_of(&self, text: &[u8]) -> Option<usize> {
        let digits = text.strip_prefix(self.prefix.as_bytes())?.iter().take_while(|byte| byte.is_ascii_digit());
        Some(digits.fold(0, |seq, digit| seq * 10 + usize::from(digit - b'0')))
    }
}
