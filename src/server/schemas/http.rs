use actix_web::http::Method;
use schemars::SchemaGenerator;
use serde_json::{Value, json};

use crate::error::Error;
use crate::server::routes::route::{Content, Route};
use crate::server::routes::{self, openai};

pub fn document() -> Value {
    let (mut outputs, mut paths) = (super::outputs("/components/schemas"), json!({}));
    for route in routes::all() {
        paths[plain_path(&route)][route.method.as_str().to_lowercase()] = operation(&route, &mut outputs);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Framewire", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION") },
        "security": [{ "token": [] }, { "ticket": [] }, {}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer" },
                "ticket": { "type": "apiKey", "in": "query", "name": "ticket" },
            },
            "schemas": outputs.take_definitions(true),
        },
    })
}

/// Without the router's pattern for a parameter that may hold slashes.
fn plain_path(route: &Route) -> String {
    route.path.replace(":.*}", "}")
}

fn operation(route: &Route, outputs: &mut SchemaGenerator) -> Value {
    let failure =
        if openai::owns(route.path) { routes::route::json::<Value>() } else { routes::route::json::<Error>() };
    let mut operation = json!({
        "summary": route.summary,
        "x-role": route.needs,
        "parameters": parameters(route),
        "responses": { route.status.to_string(): described("Success", route.answer, outputs), "default": described("A failure", failure, outputs) },
    });
    if route.method == Method::GET && ["/content", "/play"].iter().any(|ending| route.path.ends_with(ending)) {
        operation["responses"]["206"] = described("The range that was asked for", route.answer, outputs);
    }
    if route.path == openai::ROUTES[0] {
        operation["responses"]["200"]["content"]["text/event-stream"] = json!({});
    }
    if !matches!(route.body, Content::Nothing) {
        operation["requestBody"] = described("The body", route.body, &mut super::inputs());
        operation["requestBody"]["required"] = true.into();
    }
    operation
}

fn described(description: &str, content: Content, generator: &mut SchemaGenerator) -> Value {
    match content {
        Content::Nothing => json!({ "description": description }),
        Content::Json(describe) => {
            json!({ "description": description, "content": { "application/json": { "schema": describe(generator) } } })
        }
        Content::Other(content_type) => json!({ "description": description, "content": { content_type: {} } }),
    }
}

fn parameters(route: &Route) -> Vec<Value> {
    let path = plain_path(route);
    let in_path = path.split(['{', '}']).skip(1).step_by(2).map(|name| {
        let kind = if matches!(name, "frame" | "track") { "integer" } else { "string" };
        json!({ "name": name, "in": "path", "required": true, "schema": { "type": kind } })
    });
    let query = route.query.map_or(Value::Null, |describe| describe(&mut super::inputs()).to_value());
    let in_query = query["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        let is_required = query["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        json!({ "name": name, "in": "query", "required": is_required, "schema": schema })
    });
    in_path.chain(in_query).collect()
}
