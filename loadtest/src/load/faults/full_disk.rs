//! A disk that is really full: a small tmpfs, mounted in a namespace that ends with the test.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use loadtest::{Server, Socket};
use serde_json::json;

use super::Activity;
use super::edits::Edits;
use crate::load::parts::camera::{Camera, FRAMES_PER_SEC, Footage};
use crate::load::parts::workers::{next_result, subscribe_to_job};
use crate::load::parts::{PATIENCE, clips, items, start_server, text};

const DISK_MB: u64 = 32;
/// The database's log may have room for some.
const MAX_EDITS: usize = 1000;
const MAX_FRAMES: u64 = 3 * FRAMES_PER_SEC;

/// Runs this program again, with its temporary files on the small disk.
pub fn run() -> Result<()> {
    let mount_point = tempfile::tempdir()?;
    let on_small_disk = |program: &Path| {
        let script = format!(r#"mount -t tmpfs -o size={DISK_MB}m tmpfs "$0" && TMPDIR="$0" exec "$@""#);
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(mount_point.path()).arg(program);
        command
    };
    if !on_small_disk(Path::new("true")).status().is_ok_and(|status| status.success()) {
        eprintln!("WARNING: A FULL DISK WAS NOT TESTED: this system does not allow a tmpfs in `unshare -rm`.");
        eprintln!("WARNING: only the `min_free_disk_mb` floor is tested in its place.");
        return floor_is_kept();
    }
    let status = on_small_disk(&std::env::current_exe()?).arg("fill-disk").status()?;
    ensure!(status.success(), "the test on a full disk ended with {status}");
    Ok(())
}

fn floor_is_kept() -> Result<()> {
    let more_than_any_disk_mb = (1_u64 << 31).to_string();
    let (server, folder) = (start_server(&[("min_free_disk_mb", &more_than_any_disk_mb)])?, tempfile::tempdir()?);
    blames_disk("an upload", server.upload(&clips::pan(folder.path())?).map(drop))?;
    ensure!(items(&server.get_json("/v1/media")?)?.is_empty(), "a refused upload is in the library");
    Ok(())
}

/// The part that runs on the small disk.
pub fn fill() -> Result<()> {
    let (mut server, folder) = (start_server(&[("min_free_disk_mb", "0")])?, tempfile::tempdir()?);
    let clip = clips::pan(folder.path())?;
    let (footage, (media, _)) = (Footage::from_clip(&clip, 640, 360)?, server.upload(&clip)?);
    let (mut edits, mut editor, mut follower) = (Edits::new(&server, &media)?, server.socket()?, server.socket()?);
    edits.draw(&mut editor)?;
    let mut camera = Camera::open(&server, &footage, true)?;
    let topic = camera.topic();
    camera.socket.subscribe(&topic)?;
    let job = follower.call(json!({ "op": "analyze", "media": media, "preset": "fast", "stride": 10 }))?;
    subscribe_to_job(&mut follower, &job)?;

    let ballast = folder.path().join("ballast");
    // The bound makes this harmless on any other disk.
    match io::copy(&mut io::repeat(1).take(DISK_MB << 20), &mut File::create(&ballast)?) {
        Err(error) if error.kind() == ErrorKind::StorageFull => {}
        other => bail!("the temporary folder is not on a disk of {DISK_MB} MB: {other:?}"),
    }
    blames_disk("an upload", server.upload(&clip).map(drop))?;
    blames_disk("an edit", (0..MAX_EDITS).try_for_each(|_| edits.draw(&mut editor)))?;
    blames_disk("a recording", record(camera))?;
    originals_are_whole(&server, &clip).context("while the disk is full")?;
    edits.verify(&server).context("while the disk is full")?;

    std::fs::remove_file(ballast)?;
    // A job's failure is stored before it is announced, so it comes only now. One that had nothing
    // to write meanwhile may finish.
    if let Err(failure) = follow_to_end(&mut follower) {
        blames_disk("a job", Err(failure))?;
    }
    edits.draw(&mut editor).context("an edit, once there is space again")?;
    server.upload(&clip).context("an upload, once there is space again")?;
    server.crash_and_restart()?;
    originals_are_whole(&server, &clip)?;
    edits.verify(&server)
}

fn follow_to_end(socket: &mut Socket) -> Result<()> {
    while next_result(socket)?.is_some() {}
    Ok(())
}

/// Fails with what the server says of the disk, in a reply or on the source's topic.
fn record(mut camera: Camera<'_>) -> Result<()> {
    camera.socket.stream.get_ref().set_read_timeout(Some(PATIENCE))?;
    let sent = (0..MAX_FRAMES).try_for_each(|_| camera.send_frame());
    let outcome = sent.and(camera.close()).map(drop);
    if !outcome.as_ref().is_err_and(|error| error.to_string().contains("disk")) {
        let topic = camera.topic();
        for event in camera.socket.until_terminal("topic", topic)? {
            ensure!(!event.to_string().contains("disk"), "{event}");
        }
    }
    outcome
}

fn blames_disk(work: &str, outcome: Result<()>) -> Result<()> {
    let Err(error) = outcome else { bail!("{work} was acknowledged on a full disk") };
    let complaint = format!("{error:#}");
    ensure!(complaint.contains("disk"), "{work} failed without naming the disk: {complaint}");
    println!("{work} on a full disk: {complaint}");
    Ok(())
}

/// Every upload in the library is a whole copy of `clip`, and there is one at least.
fn originals_are_whole(server: &Server, clip: &Path) -> Result<()> {
    let (library, sent) = (server.get_json("/v1/media")?, std::fs::read(clip)?);
    let uploads: Vec<_> = items(&library)?.iter().filter(|media| media["name"] == "clip").collect();
    ensure!(!uploads.is_empty(), "an acknowledged upload is lost");
    for media in uploads {
        let served = server.get(&format!("/v1/media/{}/content", text(&media["id"])?))?.successful()?.body;
        ensure!(served == sent, "an upload is served in part: {media}");
    }
    Ok(())
}
