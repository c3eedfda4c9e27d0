//! Starting, following and stopping jobs.

use anyhow::Result;
use loadtest::{Server, Socket};
use serde_json::{Value, json};

use super::{items, text};

/// A job that `socket` is subscribed to.
pub struct Job {
    id: String,
    pub topic: String,
}

impl Job {
    pub fn start(socket: &mut Socket, request: Value) -> Result<Self> {
        let id = text(&socket.call(request)?, "job")?.to_owned();
        let topic = format!("job/{id}");
        socket.subscribe(&topic)?;
        Ok(Self { id, topic })
    }

    /// Returns once the job has stopped. It is an error if it had ended already.
    pub fn cancel(self, socket: &mut Socket) -> Result<()> {
        socket.call(json!({ "op": "job.cancel", "job": self.id }))?;
        socket.until_terminal("topic", self.topic).map(drop)
    }
}

/// Runs an analysis to its end, and returns its layer.
pub fn analyze(socket: &mut Socket, mut request: Value) -> Result<String> {
    request["op"] = "analyze".into();
    let queued = socket.call(request)?;
    socket.follow_job(&queued["job"])?;
    Ok(text(&queued, "layer")?.to_owned())
}

/// Each frame's objects.
pub fn objects_by_frame(server: &Server, layer: &str) -> Result<Vec<Vec<Value>>> {
    let results = server.get_json(&format!("/v1/layers/{layer}/results"))?;
    Ok(items(&results).iter().map(|result| items(&result["objects"]).to_vec()).collect())
}
