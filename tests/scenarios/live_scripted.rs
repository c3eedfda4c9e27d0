//! Live sources with a detector that reads each frame's number, and stops at a barrier.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use framewire::analyze::Presets;
use framewire::app::App;
use framewire::detectors::Detectors;
use framewire::hub::{Event, Fanout, Outbox, Sink, Subscription};
use framewire::live::Live;
use framewire::models::detector::{Architecture, Detector, Found};
use framewire::protocol::{Binary, Encoding, LiveFrame, OpenLive, Origin, Recorded, Secret};
use framewire::tasks::Services;
use image::RgbImage;

use crate::support::*;

const HELD: u32 = 252;
const FATAL: u32 = 253;
const OF_B: u32 = 254;
const NEWEST: u32 = 251;
type Channel = LazyLock<(flume::Sender<()>, flume::Receiver<()>)>;
static AT_BARRIER: Channel = LazyLock::new(flume::unbounded);
static RELEASE: Channel = LazyLock::new(flume::unbounded);
/// Those two pictures, in the order that they had the cores.
static SEEN: parking_lot::Mutex<Vec<u32>> = parking_lot::Mutex::new(Vec::new());
const DEADLINE: Duration = Duration::from_secs(120);

struct Scripted([String; 1]);

const SCRIPTED: &[Architecture] = &[Architecture {
    class: "Scripted",
    kind: "scripted",
    threshold: 0.8,
    load: |_, _| Ok(Arc::new(Scripted(["number".into()]))),
}];

impl Detector for Scripted {
    fn labels(&self) -> &[String] {
        &self.0
    }

    fn input_size(&self, (width, height): (u32, u32), short_side: u32) -> (u32, u32) {
        (width * short_side / height, short_side)
    }

    /// The box starts at half the frame's number.
    fn find(&self, picture: &RgbImage) -> candle_core::Result<Vec<Found>> {
        let number = clips::number_in(picture);
        assert_ne!(number, FATAL, "the scripted panic");
        if number == HELD {
            AT_BARRIER.0.send(()).unwrap();
            RELEASE.1.recv_timeout(DEADLINE).unwrap();
        }
        if [OF_B, NEWEST].contains(&number) {
            SEEN.lock().push(number);
        }
        Ok(vec![Found { class: 0, score: 1.0, bounds: [number as f32 / 2.0 / clips::WIDTH as f32, 0.0, 1.0, 1.0] }])
    }
}

struct Rig {
    app: App,
    live: Arc<Live>,
    outbox: Arc<Outbox>,
    events: Events,
    _subscriptions: [Subscription; 2],
    _folder: tempfile::TempDir,
}

#[derive(Default)]
struct Events(Vec<Value>);

impl Sink for Events {
    fn event(&mut self, _: Option<&[u8]>, event: Arc<Event>) {
        self.0.push(serde_json::from_slice(event.message.bytes(Encoding::Json)).unwrap());
    }
}

impl Rig {
    fn new(hosts: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let app = app(folder.path(), &[("detect_model", folder.path().to_str().unwrap()), ("live_hosts", hosts)]);
        std::fs::write(folder.path().join("config.json"), r#"{"architectures": ["Scripted"]}"#).unwrap();
        let detectors =
            Detectors::new(&app.settings, SCRIPTED, app.store.clone(), app.models.clone(), app.scheduler.clone());
        let detectors = Arc::new(detectors.unwrap());
        let presets = Arc::new(Presets { store: app.store.clone(), detectors: detectors.clone() });
        let services = Services { detectors, ..app.analyzer.services.clone() };
        let live = Arc::new(Live::new(&app.settings, services, presets, app.chat.clone(), app.hub.clone()).unwrap());
        let outbox = app.hub.outbox(Encoding::Json, &Fanout::spawn(), None);
        let _subscriptions =
            ["live/a", "live/b"].map(|topic| app.hub.subscribe(topic, &outbox, None, None, |_: &_| Ok(None)).unwrap());
        Self { app, live, outbox, events: Events::default(), _subscriptions, _folder: folder }
    }

    async fn open(&self, name: &str, url: Option<String>) -> impl Sized + use<> {
        self.live
            .open(OpenLive { name: name.into(), url: url.map(Secret), record: Some(true), ..OpenLive::default() })
            .await
            .unwrap()
    }

    async fn send(&self, name: &str, frame: u32, jpeg: impl Into<bytes::Bytes>) {
        self.live
            .frame(LiveFrame { name: name.into(), frame, time: f64::from(frame) / 30.0, image: Binary(jpeg.into()) })
            .await
            .unwrap();
    }

    async fn next(&mut self, kind: &str) -> Value {
        let event = std::future::poll_fn(|context| {
            self.outbox.drain(&mut self.events, context.waker());
            let place = self.events.0.iter().position(|event| event["type"] == kind);
            place.map_or(std::task::Poll::Pending, |place| self.events.0.remove(place).into())
        });
        tokio::time::timeout(DEADLINE, event).await.unwrap_or_else(|_| panic!("no {kind} came"))
    }

    /// The frames with detections, each checked against the number in the recorded picture.
    fn aligned_frames(&self, recorded: &Recorded) -> (Vec<u32>, Vec<u32>) {
        let source =
            self.app.library.source(&self.app.library.find(recorded.media.as_ref().unwrap()).unwrap()).unwrap();
        let numbers = clips::numbers_by_ffmpeg(&source.path);
        let mut results =
            self.app.layers.read(recorded.layer.as_ref().unwrap(), |view| view.collect(0..=u32::MAX)).unwrap();
        results.retain(|result| result.objects[0].source == Origin::Model);
        results
            .iter()
            .for_each(|result| assert_eq!(result.objects[0].bounds[0] * 2.0, numbers[result.frame as usize] as f32));
        (results.iter().map(|result| result.frame).collect(), numbers)
    }
}

#[tokio::test]
async fn the_newest_frame_wins_sources_take_turns_and_results_land_on_their_own_frames() {
    let mut rig = Rig::new("");
    let _cameras = (rig.open("a", None).await, rig.open("b", None).await);
    rig.send("a", 0, clips::jpeg(HELD)).await;
    tokio::time::timeout(DEADLINE, AT_BARRIER.1.recv_async()).await.unwrap().unwrap();
    rig.send("b", 0, clips::jpeg(OF_B)).await;
    for frame in 1..=20 {
        // Decoding a stale one would stop the detector.
        rig.send("a", frame, clips::jpeg(if frame < 20 { FATAL } else { NEWEST })).await;
    }
    yield_until(|| rig.app.scheduler.contenders() == 2).await;
    RELEASE.0.send(()).unwrap();
    let mut order = Vec::new();
    for _ in 0..3 {
        let result = rig.next("result").await;
        order.push(format!("{} {}", text(&result["topic"]), result["frame"]));
    }
    // Each source announces its result after it has left the cores, so only their turns have an order.
    order.sort();
    assert_eq!(order, ["live/a 0", "live/a 20", "live/b 0"]);
    assert_eq!(*SEEN.lock(), [OF_B, NEWEST]);

    rig.send("a", 21, clips::jpeg(FATAL)).await;
    assert!(text(&rig.next("warning").await["message"]).contains("the scripted panic"));
    rig.send("a", 22, clips::jpeg(22)).await;
    assert_eq!(rig.next("result").await["frame"], 22);
    let (detected, numbers) = rig.aligned_frames(&rig.live.close("a").await.unwrap().await.unwrap());
    rig.live.stop().await;
    assert_eq!((detected, numbers.len()), (vec![0, 20, 22], 23));
}

async fn yield_until(is_so: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !is_so() {
        assert!(started.elapsed() < DEADLINE);
        tokio::task::yield_now().await;
    }
}

#[test]
fn a_runtime_that_ends_with_a_source_open_does_not_wait_for_its_recorder() {
    let (sender, ended) = flume::bounded(1);
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _still_open = runtime.block_on(async {
            let mut rig = Rig::new("");
            let camera = rig.open("a", None).await;
            rig.send("a", 0, clips::jpeg(1)).await;
            rig.next("result").await;
            (rig, camera)
        });
        drop(runtime);
        sender.send(())
    });
    ended.recv_timeout(DEADLINE).expect("the runtime ends");
}

#[tokio::test]
async fn a_stream_with_reordered_frames_is_recorded_aligned() {
    let folder = tempfile::tempdir().unwrap();
    clips::numbered(
        &folder.path().join("clip.mp4"),
        250,
        "25",
        "-pix_fmt yuv420p -c:v libx264 -g 12 -x264-params b-adapt=0:bframes=2",
    );
    let (_camera, port) = rtsp_camera(&folder.path().join("clip.mp4"), 0);
    let mut rig = Rig::new("127.0.0.1");
    rig.open("a", Some(rtsp_url(port))).await;
    for _ in 0..30 {
        rig.next("result").await;
    }
    let (detected, numbers) = rig.aligned_frames(&rig.live.close("a").await.unwrap().await.unwrap());
    assert!(detected.len() >= 30 && numbers.starts_with(&Vec::from_iter(0..30)), "{detected:?} of {numbers:?}");
}

/// It runs alone in a process of its own, so that other scenarios' memory does not count.
#[tokio::test]
async fn memory_is_flat_over_a_million_frames() {
    const ALONE: &str = "SCENARIO_RUNS_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        let output = command
            .args(["--exact", "live_scripted::memory_is_flat_over_a_million_frames", "--nocapture"])
            .env(ALONE, "1")
            .output_in_time()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        println!("{said}");
        return assert!(
            output.status.success() && said.contains("1 passed"),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    let rig = Rig::new("");
    let _camera = rig.open("a", None).await;
    let tiny = image::imageops::thumbnail(&clips::picture(1), 32, 16);
    let (jpeg, mut memory_mb) =
        (bytes::Bytes::from(framewire::media::PictureFormat::Jpeg.encode(&tiny).unwrap()), Vec::new());
    for frame in 1..=1_000_000 {
        rig.send("a", frame, jpeg.clone()).await;
        if frame % 100_000 == 0 {
            memory_mb.push(loadtest::memory_mb(std::process::id()).unwrap());
        }
    }
    rig.live.close("a").await.unwrap().await.unwrap();
    let recorded: u32 = rig.app.library.list(Default::default()).await.unwrap().iter().map(|media| media.frames).sum();
    println!("megabytes at each 100,000 frames: {memory_mb:.0?}");
    let least = |samples: &[f64]| samples.iter().copied().fold(f64::MAX, f64::min);
    assert!(recorded == 1_000_000 && least(&memory_mb[7..]) < least(&memory_mb[1..4]) + 12.0, "{recorded} frames");
}
