//! Lists come in pages.

use crate::support::*;

#[test]
fn pages_of_any_size_add_up_to_the_list() {
    let server = server(&[]);
    let (path, mut socket) = (server.scratch("a.mp4"), server.socket().unwrap());
    clips::numbered(&path, 1, "25", "-pix_fmt yuv420p");
    server.send_json("PUT", "/v1/presets/small", &json!({ "short_side": 128 })).unwrap();
    let ids = [(); 5].map(|()| server.upload(&path).unwrap().0);
    for _ in 0..3 {
        let queued = socket.call(json!({ "op": "analyze", "media": ids[0], "preset": "small" })).unwrap();
        socket.follow_job(&queued["job"]).unwrap();
    }
    let layers = format!("/v1/media/{}/layers", ids[0]);
    for (route, key) in [("/v1/media", "id"), ("/v1/jobs", "id"), (&layers, "id"), ("/v1/presets", "name")] {
        let keys = |query: &str| {
            let items = server.get_json(&format!("{route}?{query}")).unwrap();
            Vec::from_iter(items.as_array().unwrap().iter().map(|item| text(&item[key]).to_owned()))
        };
        let whole = keys("");
        assert!(whole.len() >= 3, "{route}");
        for limit in [1, 2, 9] {
            let mut after = String::new();
            for expected in whole.chunks(limit) {
                assert_eq!(keys(&format!("limit={limit}{after}")), expected, "{route}");
                after = format!("&after={}", expected[expected.len() - 1]);
            }
            assert!(keys(&format!("limit={limit}{after}")).is_empty(), "{route}");
        }
        let status = |query| server.get(&format!("{route}?{query}")).unwrap().status;
        assert_eq!([status("after=gone"), status("limit=0"), status("limit=-1")], [404, 400, 400], "{route}");
    }
}
