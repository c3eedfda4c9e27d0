use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::*;

fn import(server: &Server, path: &Path) -> loadtest::Response {
    server.send_json("POST", "/v1/imports", &json!({ "path": path })).unwrap()
}

fn touch(path: &Path) {
    let file = std::fs::File::open(path).unwrap();
    file.set_modified(file.metadata().unwrap().modified().unwrap() + std::time::Duration::from_nanos(1)).unwrap();
}

#[test]
fn nothing_outside_the_import_folders_can_be_reached() {
    let root = tempfile::tempdir().unwrap();
    let (inside, sibling) = (root.path().join("clips"), root.path().join("clips-private"));
    for folder in [&inside, &sibling] {
        std::fs::create_dir(folder).unwrap();
        clips::plain(&folder.join("a.mp4"));
    }
    symlink(sibling.join("a.mp4"), inside.join("link.mp4")).unwrap();
    symlink(&sibling, inside.join("door")).unwrap();
    assert_eq!(import(&server(&[]), &inside.join("a.mp4")).status, 403);

    let server = server(&[("import_folders", inside.to_str().unwrap())]);
    for escape in ["../clips-private/a.mp4", "link.mp4", "door/a.mp4", "door/absent.mp4", "../absent.mp4"] {
        assert_eq!(import(&server, &inside.join(escape)).status, 403, "{escape}");
    }
    assert_eq!(import(&server, &inside.join("absent.mp4")).status, 404);
    let listing = server.get_json(&format!("/v1/imports?path={}", inside.display())).unwrap();
    assert_eq!((items(&listing["entries"]).len(), &listing["parent"]), (1, &Value::Null));
    assert_eq!(server.get(&format!("/v1/imports?path={}", root.path().display())).unwrap().status, 403);

    let id = import(&server, &inside.join("a.mp4")).json().unwrap()["id"].take();
    std::fs::rename(inside.join("link.mp4"), inside.join("a.mp4")).unwrap();
    assert_eq!(server.get(&format!("/v1/media/{}/content", text(&id))).unwrap().status, 404);
}

#[test]
fn a_source_is_never_copied_or_deleted_and_is_indexed_again_when_it_changes() {
    let folder = tempfile::tempdir().unwrap();
    let (server, path) = (server(&[("import_folders", folder.path().to_str().unwrap())]), folder.path().join("a.mp4"));
    clips::plain(&path);
    let media = import(&server, &path).json().unwrap();
    let (id, route) = (text(&media["id"]), format!("/v1/media/{}", text(&media["id"])));
    assert_eq!(
        (&import(&server, &path).json().unwrap(), file_count(&server.data_dir().join("originals"))),
        (&media, 0)
    );
    assert_eq!(clips::number_in(&frame(&server, id, 3)), 3);

    clips::numbered(&path, 20, "30", "-pix_fmt yuv420p -vf reverse");
    assert_eq!(clips::number_in(&frame(&server, id, 3)), 16);
    touch(&path);
    let changed = server.get_json(&route).unwrap();
    assert_eq!([&changed["frames"], &changed["version"]], [20, 2]);

    std::fs::rename(&path, path.with_extension("away")).unwrap();
    assert_eq!(server.get_json("/v1/media").unwrap()[0]["missing"], true);
    assert_eq!(server.get(&format!("{route}/frames/3.png")).unwrap().status, 404);
    std::fs::rename(path.with_extension("away"), &path).unwrap();
    assert_eq!(server.get_json(&route).unwrap(), changed);

    assert_eq!(server.request("DELETE", &route, &[], ()).unwrap().status, 204);
    assert!(path.exists());
}

#[test]
fn work_follows_a_files_content_through_a_touch_a_move_and_a_restore() {
    let folder = tempfile::tempdir().unwrap();
    let (server, file) =
        (server(&[("import_folders", folder.path().to_str().unwrap())]), |name| folder.path().join(name));
    clips::plain(&file("a.mp4"));
    clips::numbered(&file("other.mp4"), 30, "30", "-pix_fmt yuv420p -vf reverse");
    let (id, mut socket) = (import(&server, &file("a.mp4")).json().unwrap()["id"].take(), server.socket().unwrap());
    server.send_json("PUT", "/v1/presets/small", &json!({ "short_side": 128, "stride": 1 })).unwrap();
    let queued = socket.call(json!({ "op": "analyze", "media": id, "preset": "small" })).unwrap();
    socket.subscribe(&format!("job/{}", text(&queued["job"]))).unwrap();
    socket.receive_where(|event| event["type"] == "result" || event["state"] == "done").unwrap();
    touch(&file("a.mp4"));
    socket.follow_job(&queued["job"]).unwrap();
    let mut assert_current = |is_current: bool, after: &str| {
        let edit =
            json!({ "op": "object.set", "layer": queued["layer"], "frame": 1, "label": "a", "box": [0, 0, 9, 9] });
        assert_eq!(socket.outcome(edit).unwrap()["type"] == "done", is_current, "after {after}");
    };
    assert_current(true, "a touch");

    std::fs::rename(file("a.mp4"), file("b.mp4")).unwrap();
    assert_current(false, "a move");
    let relink = |name| {
        server.send_json("PUT", &format!("/v1/media/{}/source", text(&id)), &json!({ "path": file(name) })).unwrap()
    };
    assert_eq!([relink("other.mp4").status, relink("../b.mp4").status, relink("b.mp4").status], [409, 403, 200]);
    assert_current(true, "a new link");
    std::fs::rename(file("b.mp4"), file("c.mp4")).unwrap();
    assert_eq!(import(&server, &file("c.mp4")).json().unwrap()["id"], id);
    assert_current(true, "an import from its new place");

    let original = std::fs::read(file("c.mp4")).unwrap();
    std::fs::copy(file("other.mp4"), file("c.mp4")).unwrap();
    assert_current(false, "other content of the same shape");
    std::fs::write(file("c.mp4"), original).unwrap();
    assert_current(true, "a restore");

    std::fs::rename(file("c.mp4"), file("d.mp4")).unwrap();
    std::fs::copy(file("other.mp4"), file("c.mp4")).unwrap();
    assert_current(false, "a rotation");
    assert_eq!(relink("d.mp4").status, 200);
    assert_current(true, "a link to the rotated file");
}
