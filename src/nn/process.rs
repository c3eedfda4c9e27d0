//! Lets a computation in a child process give up the cores, as one in this process does between tiles.

use std::process::Child;

use candle_core::Result;

use super::pool::pace_due_to_yield;

/// As `yield_point`, with `child` stopped meanwhile. The child must not have been waited for.
pub fn yield_point_for(child: &Child) -> Result<()> {
    let Some(pace) = pace_due_to_yield() else { return Ok(()) };
    // SAFETY: `kill` touches no memory, and the id stays the child's until it is waited for.
    let signal = |number| unsafe { libc::kill(child.id() as libc::pid_t, number) };
    signal(libc::SIGSTOP);
    let outcome = pace.yield_cores();
    signal(libc::SIGCONT);
    outcome
}
