//! More machines, over NATS. The server keeps the store; workers compute, and relays hold viewers' sockets.
//!
//! | Subject, after the cluster's name | Carries |
//! | --- | --- |
//! | `calls` | Workers' and relays' questions to the server |
//! | `roll` | The server's check that some worker is there |
//! | `tasks.KIND.RUN.PART` | The JetStream work queue |
//! | `topics.xHEX` | One topic's events, while some relay wants them |

mod attempts;
mod calls;
mod coordinator;
mod dispatcher;
mod forwarding;
mod link;
mod parts;
mod queue;
mod relay;
mod remote_file;
mod worker;

pub use coordinator::coordinate;
pub use link::Link;
pub use relay::{Mirror, Relay};
pub use worker::Worker;
