use crate::support::*;

const UPGRADE: [(&str, &str); 4] = [
    ("connection", "upgrade"),
    ("upgrade", "websocket"),
    ("sec-websocket-version", "13"),
    ("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA=="),
];

#[test]
fn foreign_origins_hosts_and_proxies_are_refused_by_the_name_of_the_setting() {
    let server = server(&[]);
    for (header, setting) in [
        (("origin", "https://elsewhere.example"), "allowed_origins"),
        (("origin", "null"), "allowed_origins"),
        (("origin", "http://127.0.0.1:1"), "allowed_origins"),
        (("sec-fetch-site", "cross-site"), "allowed_origins"),
        (("host", "rebound.example"), "allowed_hosts"),
        (("host", "localhost.rebound.example"), "allowed_hosts"),
        (("x-forwarded-for", "127.0.0.1"), "token"),
        (("forwarded", "for=127.0.0.1"), "token"),
    ] {
        for (route, upgrade) in [("/v1/media", &[][..]), ("/v1/ws", &UPGRADE)] {
            let refusal = server.request("GET", route, &[&[header], upgrade].concat(), ()).unwrap();
            assert_eq!(refusal.status, 403, "{header:?}");
            assert!(text(&refusal.json().unwrap()["message"]).contains(&format!("`{setting}`")), "{header:?}");
        }
    }
    let own_origin = format!("http://{}", server.address);
    for header in
        [("origin", &*own_origin), ("host", "localhost:9"), ("host", "[::1]:9"), ("authorization", "Bearer ignored")]
    {
        assert_eq!(server.request("GET", "/v1/media", &[header], ()).unwrap().status, 200, "{header:?}");
    }
}

#[test]
fn an_allowed_dashboard_gets_cors() {
    let server = server(&[
        ("allowed_origins", "https://Dash.example:443/"),
        ("allowed_hosts", "video.example"),
        ("token", "secret"),
    ]);
    let origin = ("origin", "https://dash.example");
    let preflight =
        [origin, ("access-control-request-method", "DELETE"), ("access-control-request-headers", "authorization")];
    let allowed = server.request("OPTIONS", "/v1/media/x", &preflight, ()).unwrap();
    assert_eq!((allowed.status / 100, allowed.header("access-control-allow-origin")), (2, origin.1));
    for (token, status) in [("Bearer secret", 200), ("Bearer wrong", 401)] {
        let headers = [origin, ("host", "video.example"), ("authorization", token), ("x-forwarded-for", "127.0.0.1")];
        let response = server.request("GET", "/v1/media", &headers, ()).unwrap();
        assert_eq!((response.status, response.header("access-control-allow-origin")), (status, origin.1));
    }
}

#[test]
fn a_token_is_exchanged_for_a_cookie_or_a_ticket() {
    let server = server(&[("token", "secret")]);
    let status =
        |method, route: &str, headers: &[(&str, &str)]| server.request(method, route, headers, ()).unwrap().status;
    assert_eq!(
        ["/v1/media", "/%761/media", "/v1/jobs", "/healthz", "/"].map(|route| status("GET", route, &[])),
        [401, 401, 401, 200, 200]
    );
    assert!(server.socket().is_err());

    let bearer = [("authorization", "Bearer secret")];
    let session = server.request("POST", "/v1/session", &bearer, ()).unwrap();
    let cookie = session.header("set-cookie");
    assert!(
        cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict") && !cookie.contains("secret"),
        "{cookie}"
    );
    assert_eq!(status("GET", "/v1/media", &[("cookie", cookie.split(';').next().unwrap())]), 200);

    let ticket = server.request("POST", "/v1/tickets", &bearer, ()).unwrap().json().unwrap();
    let ticket = text(&ticket["ticket"]);
    server.socket_with(&format!("/v1/ws?ticket={ticket}"), None).unwrap();
    assert_eq!(status("GET", &format!("/v1/media?ticket={ticket}"), &[("sec-fetch-site", "cross-site")]), 200);
    assert_eq!(status("GET", &format!("/v1/media?ticket=9{ticket}"), &[]), 401);
    assert_eq!(status("POST", &format!("/v1/tickets?ticket={ticket}"), &[]), 401);
}
