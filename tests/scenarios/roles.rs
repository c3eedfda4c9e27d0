//! Every route and op in the generated schemas, as a stranger and as a viewer.

use crate::support::*;

const TOKENS: [(&str, &str); 2] = [("token", "full-secret"), ("view_token", "view-secret")];

fn ticket(server: &Server, token: &str) -> String {
    let answer = server.request("POST", "/v1/tickets", &[("authorization", &format!("Bearer {token}"))], ()).unwrap();
    text(&answer.json().unwrap()["ticket"]).to_owned()
}

fn document(server: &Server, name: &str) -> Value {
    server.get_json(&format!("/v1/{name}?ticket={}", ticket(server, "view-secret"))).unwrap()
}

#[test]
fn a_viewer_may_only_read_by_whichever_credential_and_no_token_is_logged() {
    let server = Server::start_logged(BINARY.as_ref(), &TOKENS).unwrap();
    let session = server.request("POST", "/v1/session", &[("authorization", "Bearer view-secret")], ()).unwrap();
    let (cookie, view_ticket) =
        (session.header("set-cookie").split(';').next().unwrap(), ticket(&server, "view-secret"));
    let (openapi, mut walked) = (document(&server, "openapi.json"), 0);
    for (pattern, methods) in openapi["paths"].as_object().unwrap() {
        let path = pattern
            .split(['{', '}'])
            .enumerate()
            .map(|(place, part)| if place % 2 == 0 { part } else { "1" })
            .collect::<String>();
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            let is_read = matches!(&*method, "GET" | "HEAD");
            let viewer_may = if is_read {
                !["/v1/imports", "/v1/labels"].contains(&&*path)
            } else {
                ["/v1/session", "/v1/tickets"].contains(&&*path)
            };
            // The router decodes a path, so the checks must too.
            for path in [path.clone(), path.replace("/v1/", "/%761/")] {
                let status = |query: &str, header: &[(&str, &str)]| {
                    server.request(&method, &format!("{path}{query}"), header, ()).unwrap().status
                };
                let stranger = [status("", &[]), status("", &[("authorization", "Bearer view-secre")])];
                assert_eq!(stranger, [if path == "/healthz" { 200 } else { 401 }; 2], "{method} {path}");
                let mut viewer =
                    vec![status("", &[("authorization", "Bearer view-secret")]), status("", &[("cookie", cookie)])];
                viewer.extend(is_read.then(|| status(&format!("?ticket={view_ticket}"), &[])));
                assert!(
                    viewer.iter().all(|status| *status != 401 && (*status != 403) == viewer_may),
                    "{method} {path}: {viewer:?}"
                );
                assert!(
                    ![401, 403].contains(&status("", &[("authorization", "Bearer full-secret")])),
                    "{method} {path}"
                );
            }
            walked += 1;
        }
    }
    assert!(walked >= 45, "{walked}");
    let log = server.log().unwrap();
    assert!(!log.is_empty() && !log.contains("-secre") && !log.contains(&view_ticket), "{log}");
}

/// The least that a schema accepts.
fn example(schema: &Value) -> Value {
    match schema["type"].as_str() {
        _ if !schema["const"].is_null() => schema["const"].clone(),
        Some("object") => schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|name| (text(name), example(&schema["properties"][text(name)])))
            .collect(),
        Some("array") => json!([]),
        Some("string") => json!("none"),
        _ => json!(0),
    }
}

#[test]
fn a_viewers_socket_may_only_listen() {
    let server = server(&TOKENS);
    let [mut viewer, mut owner] = ["view-secret", "full-secret"]
        .map(|token| server.socket_with(&format!("/v1/ws?ticket={}", ticket(&server, token)), None).unwrap());
    let protocol = document(&server, "protocol.json");
    let requests = Vec::from_iter(items(&protocol["$defs"]["Request"]["oneOf"]).iter().map(example));
    assert!(requests.len() >= 33, "{requests:?}");
    for mut request in requests {
        if request["op"] == "publish" {
            request["topic"] = json!("app/a");
        }
        let viewer_may = ["ping", "cancel", "subscribe", "unsubscribe"].contains(&text(&request["op"]));
        assert_eq!(viewer.outcome(request.clone()).unwrap()["code"] != "forbidden", viewer_may, "{request}");
        assert_ne!(owner.outcome(request.clone()).unwrap()["code"], "forbidden", "{request}");
    }
}

#[test]
fn the_committed_schemas_are_the_servers() {
    let server = server(&TOKENS);
    for name in ["openapi.json", "protocol.json"] {
        let committed =
            std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)).unwrap();
        assert!(
            serde_json::from_slice::<Value>(&committed).unwrap() == document(&server, name),
            "docs/{name} is out of date; run `make schemas`"
        );
    }
}
