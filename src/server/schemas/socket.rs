use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::error::Error;
use crate::jobs::{Cleared, Job, JobList, JobProgress};
use crate::layers::{Changed, Continued};
use crate::library::MediaChanged;
use crate::protocol::*;
use crate::runtime::{ModelEvent, ModelList, ModelProgress};
use crate::segment::Suggested;
use crate::server::routes::route::Describe;
use crate::{analyze, propagate};

fn of<T: JsonSchema>() -> Describe {
    SchemaGenerator::subschema_for::<T>
}

/// What an op's `done` holds.
fn done(op: &str) -> Describe {
    match op {
        "subscribe" => of::<Subscribed>(),
        "suggest" => of::<Suggested>(),
        "chat" => of::<ChatDone>(),
        "analyze" => of::<analyze::Queued>(),
        "propagate" => of::<propagate::Queued>(),
        "jobs.clear" => of::<Cleared>(),
        "layer.continue" => of::<Continued>(),
        "live.open" | "live.update" => of::<LiveSource>(),
        "live.follow" => of::<Following>(),
        "live.close" => of::<Recorded>(),
        _ if ["layer.", "track.", "object.", "undo", "redo"].iter().any(|edit| op.starts_with(edit)) => of::<Changed>(),
        _ => of::<Nothing>(),
    }
}

/// By type.
type Events = Vec<(&'static str, Describe)>;

/// Each topic's name, a pattern for it, and its events.
fn topics() -> Vec<(&'static str, &'static str, Events)> {
    let job_events = |more: [(&'static str, Describe); 2]| {
        let states =
            ["started", "changed", "done", "failed", "cancelled"].map(|kind| (kind, Job::event_schema as Describe));
        states.into_iter().chain([("progress", of::<JobProgress>())]).chain(more).collect()
    };
    let source_events = vec![
        ("snapshot", of::<LiveSource>()),
        ("changed", of::<LiveSource>()),
        ("online", of::<Nothing>()),
        ("offline", of::<Offline>()),
        ("result", of::<LiveResult>()),
        ("stats", of::<LiveStats>()),
        ("warning", of::<Warning>()),
        ("token", of::<LiveToken>()),
        ("answer", of::<LiveAnswer>()),
        ("recorded", of::<Recorded>()),
        ("done", of::<Recorded>()),
        ("failed", of::<Error>()),
    ];
    let model_events = vec![
        ("snapshot", of::<ModelList>()),
        ("progress", of::<ModelEvent<ModelProgress>>()),
        ("done", of::<ModelEvent<Nothing>>()),
        ("failed", of::<ModelEvent<Error>>()),
    ];
    vec![
        ("Job", "^job/.+$", job_events([("snapshot", Job::event_schema), ("result", of::<FrameResult>())])),
        ("Jobs", "^jobs$", job_events([("snapshot", of::<JobList>()), ("cleared", of::<Cleared>())])),
        ("Library", "^library$", vec![("changed", of::<MediaChanged>())]),
        ("Media", "^media/.+$", vec![("changed", of::<Changed>())]),
        ("Models", "^models$", model_events),
        ("Sources", "^live$", vec![("snapshot", of::<LiveSources>()), ("changed", of::<SourceChanged>())]),
        ("Source", "^live/[^/]+$", source_events),
        ("Picture", "^live/[^/]+/picture$", vec![("picture", of::<LivePicture>()), ("done", of::<Nothing>())]),
        ("App", "^app/.+$", vec![("data", of::<Data>()), ("done", of::<Data>())]),
    ]
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({ "type": "object", "required": required, "properties": properties })
}

fn message(kind: &str, mut envelope: Value, fields: Schema) -> Value {
    envelope["type"] = json!({ "const": kind });
    json!({ "allOf": [object(envelope), fields] })
}

fn named(name: &str) -> Value {
    json!({ "$ref": format!("#/$defs/{name}") })
}

pub fn document() -> Value {
    let (outputs, mut definitions, integer) = (&mut super::outputs("/$defs"), Map::new(), json!({ "type": "integer" }));

    let (mut requests, mut dones) = (Request::json_schema(&mut super::inputs()).to_value(), json!({}));
    for request in requests["oneOf"].as_array_mut().into_iter().flatten() {
        request["properties"]["id"] = integer.clone();
        let op = request["properties"]["op"]["const"].as_str().unwrap_or_default().to_owned();
        dones[&op] = done(&op)(outputs).into();
        // These two share a type, and each takes one of its two subjects.
        if let Some((_, needed, refused)) =
            [("analyze", "media", "job"), ("job.update", "job", "media")].into_iter().find(|(name, ..)| *name == op)
        {
            request["properties"].as_object_mut().and_then(|fields| fields.shift_remove(refused));
            (request["properties"][needed], request["required"]) = (json!({ "type": "string" }), json!(["op", needed]));
        }
    }
    definitions.insert("Request".into(), requests);
    definitions.insert("DoneByOp".into(), object(dones));

    let with_id = [
        ("mask", of::<Mask>()),
        ("token", of::<Text>()),
        ("reasoning", of::<Text>()),
        ("done", of::<Nothing>()),
        ("cancelled", of::<Nothing>()),
    ];
    let mut replies = with_id.map(|(kind, fields)| message(kind, json!({ "id": integer }), fields(outputs))).to_vec();
    let mut failed = message("failed", json!({}), of::<Error>()(outputs));
    failed["allOf"][0]["properties"]["id"] = integer.clone();
    replies.push(failed);
    definitions.insert(
        "Reply".into(),
        json!({ "description": "A `done` also holds its op's fields in `DoneByOp`.", "anyOf": replies }),
    );

    let mut messages = vec![named("Request"), message("hello", json!({}), of::<Hello>()(outputs)), named("Reply")];
    for (name, pattern, events) in topics() {
        let events = events.into_iter().chain([("lagged", of::<Lagged>())]).map(|(kind, fields)| {
            let mut envelope = json!({ "topic": { "type": "string", "pattern": pattern } });
            if !matches!(kind, "snapshot" | "lagged") {
                envelope["seq"] = integer.clone();
            }
            message(kind, envelope, fields(outputs))
        });
        definitions.insert(format!("{name}TopicEvent"), json!({ "anyOf": events.collect::<Vec<_>>() }));
        messages.push(named(&format!("{name}TopicEvent")));
    }
    definitions.extend(outputs.take_definitions(true));
    json!({ "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Framewire socket message", "anyOf": messages, "$defs": definitions })
}
