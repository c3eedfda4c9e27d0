//! Who gets the cores next. No threads and no clock, so that it is tested on virtual time.

use std::time::{Duration, Instant};

use super::{Priority, Work};

/// Equals alternate at this pace.
const SLICE: Duration = Duration::from_millis(100);
/// Only this many of one priority alternate. The rest have not started, so hold no memory.
const ALTERNATING: usize = 2;
/// After this much unbroken urgent work, the less urgent get a ninth as much: a tenth of the whole.
const STARVATION_LIMIT: Duration = Duration::from_millis(45);
pub const RELIEF_DIVISOR: u32 = 9;

pub type Ticket = u64;

struct Contender {
    ticket: Ticket,
    work: Work,
    /// When it last had the cores, or else when it came.
    last_served: Instant,
}

#[derive(Clone, Copy)]
struct Turn {
    ticket: Ticket,
    since: Instant,
    /// Nothing more urgent takes this turn away before then.
    protected_until: Instant,
}

#[derive(Default)]
pub struct Turns {
    /// In order of arrival.
    contenders: Vec<Contender>,
    current: Option<Turn>,
    /// Since when something less urgent has been waiting without relief.
    starved_since: Option<Instant>,
    tickets_issued: Ticket,
}

impl Turns {
    pub fn join(&mut self, work: Work, now: Instant) -> Ticket {
        self.tickets_issued += 1;
        self.contenders.push(Contender { ticket: self.tickets_issued, work, last_served: now });
        self.tickets_issued
    }

    pub fn leave(&mut self, ticket: Ticket, now: Instant) {
        self.contenders.retain(|contender| contender.ticket != ticket);
        if self.holder().is_none_or(|holder| holder == ticket) {
            self.hand_over(now);
        }
    }

    pub fn contenders(&self) -> usize {
        self.contenders.len()
    }

    pub fn holder(&self) -> Option<Ticket> {
        self.current.map(|turn| turn.ticket)
    }

    pub fn has_more_urgent_than(&self, priority: Priority) -> bool {
        self.contenders.iter().any(|contender| contender.work.priority() < priority)
    }

    /// Whether the holder should call `hand_over`.
    pub fn is_due(&mut self, now: Instant) -> bool {
        self.end_overrun_relief(now);
        self.choose(now).map(|turn| turn.ticket) != self.holder()
    }

    /// Gives the cores to whoever should have them now. Nobody may be using them.
    pub fn hand_over(&mut self, now: Instant) {
        self.end_overrun_relief(now);
        let (holder, next) = (self.holder(), self.choose(now));
        if let Some(contender) = self.contenders.iter_mut().find(|contender| Some(contender.ticket) == holder) {
            contender.last_served = now;
        }
        if let Some(relief) = next.filter(|turn| turn.protected_until > now) {
            self.starved_since = Some(relief.protected_until);
        }
        self.current = next;
    }

    /// Time that a relief turn runs over is not time spent starving.
    fn end_overrun_relief(&mut self, now: Instant) {
        if self.current.is_some_and(|turn| turn.protected_until > turn.since) {
            self.starved_since = self.starved_since.map(|since| since.max(now));
        }
    }

    fn choose(&mut self, now: Instant) -> Option<Turn> {
        let current =
            self.current.filter(|turn| self.contenders.iter().any(|contender| contender.ticket == turn.ticket));
        if let Some(protected) = current.filter(|turn| now < turn.protected_until) {
            return Some(protected);
        }
        let contenders = &self.contenders;
        let eligible = |priority: Priority| {
            contenders.iter().filter(move |contender| contender.work.priority() == priority).take(ALTERNATING)
        };
        let top = contenders.iter().map(|contender| contender.work.priority()).min()?;
        let new_turn = |contender: &Contender, protection| Turn {
            ticket: contender.ticket,
            since: now,
            protected_until: now + protection,
        };

        let lower = Priority::ALL.into_iter().filter(|priority| *priority > top).flat_map(eligible);
        match lower.min_by_key(|contender| contender.last_served) {
            None => self.starved_since = None,
            Some(neediest) => {
                let starved = now.saturating_duration_since(*self.starved_since.get_or_insert(now));
                if starved >= STARVATION_LIMIT {
                    return Some(new_turn(neediest, starved.min(SLICE) / RELIEF_DIVISOR));
                }
            }
        }
        let holding = current.filter(|turn| eligible(top).any(|contender| contender.ticket == turn.ticket));
        if let Some(unfinished) = holding.filter(|turn| now < turn.since + SLICE) {
            return Some(unfinished);
        }
        let others = eligible(top).filter(|contender| Some(contender.ticket) != holding.map(|turn| turn.ticket));
        others.min_by_key(|contender| contender.last_served).map(|next| new_turn(next, Duration::ZERO)).or(holding)
    }
}
