//! What a scenario finds: rows of speed, and checks of accuracy.

use anyhow::Result;
use loadtest::Server;

use super::ceiling::{Rates, Work};
use super::report::{figure, print_table};

#[derive(Clone, Copy)]
pub enum Unit {
    Ms,
    /// So named, and better when higher.
    Rate(&'static str),
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Ms => format!("{} ms", figure(value)),
            Self::Rate(name) => format!("{} {name}", figure(value)),
        }
    }

    fn per_sec(self, value: f64) -> f64 {
        match self {
            Self::Ms => 1000.0 / value,
            Self::Rate(_) => value,
        }
    }
}

/// How many times as fast as the peer a row must be, and should be.
#[derive(Clone, Copy)]
struct Goal {
    floor: f64,
    target: f64,
}

impl Goal {
    fn verdict(self, ratio: f64) -> &'static str {
        if ratio >= self.target {
            "target"
        } else if ratio >= self.floor {
            "floor"
        } else {
            "**neither**"
        }
    }
}

pub struct Row {
    work: String,
    unit: Unit,
    ours: f64,
    /// The name and figure of what the goal is measured against.
    peer: Option<(String, f64)>,
    int8_peer: Option<f64>,
    goal: Option<Goal>,
    /// In one unit of the row's figure.
    pub nominal: Option<Work>,
    peak_memory_mb: f64,
}

impl Row {
    pub fn new(work: impl Into<String>, unit: Unit, ours: f64, peak_memory_mb: f64) -> Self {
        Self { work: work.into(), unit, ours, peer: None, int8_peer: None, goal: None, nominal: None, peak_memory_mb }
    }

    /// A time, with the most memory that `server` has held so far.
    pub fn timed(work: impl Into<String>, ours_ms: f64, server: &Server) -> Result<Self> {
        Ok(Self::new(work, Unit::Ms, ours_ms, server.peak_memory_mb()?))
    }

    pub fn beside(self, name: &str, theirs: f64) -> Self {
        Self { peer: Some((name.to_owned(), theirs)), ..self }
    }

    pub fn beside_int8(self, int8_peer: Option<f64>) -> Self {
        Self { int8_peer, ..self }
    }

    pub fn goal(self, floor: f64, target: f64) -> Self {
        Self { goal: Some(Goal { floor, target }), ..self }
    }

    pub fn nominal(self, work: Work) -> Self {
        Self { nominal: Some(work), ..self }
    }

    /// The same row, with each figure turned into so many a second.
    pub fn into_rate(self, name: &'static str) -> Self {
        let unit = self.unit;
        Self {
            unit: Unit::Rate(name),
            ours: unit.per_sec(self.ours),
            peer: self.peer.map(|(peer, theirs)| (peer, unit.per_sec(theirs))),
            int8_peer: self.int8_peer.map(|theirs| unit.per_sec(theirs)),
            ..self
        }
    }

    /// How many times as fast we are.
    fn ratio(&self, theirs: f64) -> f64 {
        self.unit.per_sec(self.ours) / self.unit.per_sec(theirs)
    }

    fn cells(&self, ceiling: Option<Rates>) -> [String; 10] {
        let ratio = self.peer.as_ref().map(|(_, theirs)| self.ratio(*theirs));
        let times = |ratio: f64| format!("{}×", figure(ratio));
        [
            Some(self.work.clone()),
            Some(self.unit.show(self.ours)),
            self.peer.as_ref().map(|(name, theirs)| format!("{name}: {}", self.unit.show(*theirs))),
            ratio.map(times),
            self.goal.map(|goal| format!("{}, {}", times(goal.floor), times(goal.target))),
            self.goal.map(|goal| ratio.map_or("no peer", |ratio| goal.verdict(ratio)).to_owned()),
            self.int8_peer.map(|theirs| self.unit.show(theirs)),
            self.int8_peer.map(|theirs| times(self.ratio(theirs))),
            self.nominal.zip(ceiling).map(|(work, ceiling)| ceiling.share(work, self.unit.per_sec(self.ours))),
            Some(format!("{:.0} MB", self.peak_memory_mb)),
        ]
        .map(Option::unwrap_or_default)
    }
}

#[derive(Default)]
pub struct Check {
    pub what: String,
    pub limit: String,
    pub ours: String,
    /// `None` where this run does not decide it.
    pub is_met: Option<bool>,
    pub int8_peer: Option<String>,
}

impl Check {
    fn cells(self) -> [String; 5] {
        let verdict = self.is_met.map_or("", |is_met| if is_met { "yes" } else { "**no**" });
        [self.what, self.limit, self.ours, verdict.to_owned(), self.int8_peer.unwrap_or_default()]
    }
}

#[derive(Default)]
pub struct Findings {
    pub rows: Vec<Row>,
    pub checks: Vec<Check>,
}

impl From<Vec<Row>> for Findings {
    fn from(rows: Vec<Row>) -> Self {
        Self { rows, checks: Vec::new() }
    }
}

impl Findings {
    pub fn print(self, ceiling: Option<Rates>) {
        let headings = [
            "Work",
            "Framewire",
            "Fastest peer",
            "Ratio",
            "Floor, target",
            "Met",
            "ONNX Runtime int8",
            "Ratio to int8",
            "Share of ceiling",
            "Peak memory",
        ];
        print_table(headings, &self.rows.iter().map(|row| row.cells(ceiling)).collect::<Vec<_>>());
        if let Some(ceiling) = ceiling {
            println!("{ceiling}\n");
        }
        let checks: Vec<_> = self.checks.into_iter().map(Check::cells).collect();
        print_table(["Accuracy check", "Limit", "Framewire", "Met", "ONNX Runtime int8"], &checks);
    }
}
