use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::error::Error;
use crate::jobs::{Cleared, Job, JobList, JobProgress};
use crate::layers::Changed;
use crate::library::MediaChanged;
use crate::protocol::*;
use crate::runtime::{ModelEvent, ModelList, ModelProgress};
use crate::server::routes::route::Describe;
use crate::server::socket::OPS;

fn of<T: JsonSchema>() -> Describe {
    SchemaGenerator::subschema_for::<T>
}

/// By type.
type Events = Vec<(&'static str, Describe)>;

/// A topic's name in the schema, and its events.
fn describe(topic: Topic) -> (&'static str, Events) {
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
    match topic {
        Topic::Job(_) => ("Job", job_events([("snapshot", Job::event_schema), ("result", of::<FrameResult>())])),
        Topic::Jobs => ("Jobs", job_events([("snapshot", of::<JobList>()), ("cleared", of::<Cleared>())])),
        Topic::Library => ("Library", vec![("changed", of::<MediaChanged>())]),
        Topic::Media(_) => ("Media", vec![("changed", of::<Changed>())]),
        Topic::Models => ("Models", model_events),
        Topic::Sources => ("Sources", vec![("snapshot", of::<LiveSources>()), ("changed", of::<SourceChanged>())]),
        Topic::Source(_) => ("Source", source_events),
        Topic::Picture(_) => ("Picture", vec![("picture", of::<LivePicture>()), ("done", of::<Nothing>())]),
        Topic::App(_) => ("App", vec![("data", of::<Data>()), ("done", of::<Data>())]),
    }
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

    let (mut requests, mut dones) = (Vec::new(), json!({}));
    for op in OPS.iter() {
        let mut request = (op.request)(&mut super::inputs()).to_value();
        request["properties"]["op"] = json!({ "type": "string", "const": op.name });
        request["properties"]["id"] = integer.clone();
        let required = request["required"].as_array().cloned().unwrap_or_default();
        request["required"] = [json!("op")].into_iter().chain(required).collect();
        dones[op.name] = (op.done)(outputs).into();
        // These two share a type, and each takes one of its two subjects.
        if let Some((_, needed, refused)) = [("analyze", "media", "job"), ("job.update", "job", "media")]
            .into_iter()
            .find(|(name, ..)| *name == op.name)
        {
            request["properties"].as_object_mut().and_then(|fields| fields.shift_remove(refused));
            (request["properties"][needed], request["required"]) = (json!({ "type": "string" }), json!(["op", needed]));
        }
        requests.push(request);
    }
    definitions.insert("Request".into(), json!({ "oneOf": requests }));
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
    for topic in Topic::kinds("NAME") {
        let name_pattern = if matches!(topic, Topic::App(_)) { ".+" } else { "[^/]+" };
        let ((name, events), pattern) = (describe(topic), format!("^{topic}$").replace("NAME", name_pattern));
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
