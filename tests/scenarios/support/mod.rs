pub mod clips;
mod onnx;
mod processes;

use std::path::{Path, PathBuf};

use framewire::app::App;
use framewire::mask::Runs;
use framewire::media::{FrameReader, Index, Limits, MediaFile, Picture};
use framewire::nn::Precision;
use framewire::protocol::Rle;
use framewire::runtime::{Published, WeightStore};
use framewire::settings::Sources;
use image::RgbImage;
pub use loadtest::{OutputInTime, Server, ffmpeg, photo};
pub use serde_json::{Value, json};

pub use self::onnx::OnnxFiles;
pub use self::processes::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_framewire");

pub fn server(settings: &[(&str, &str)]) -> Server {
    Server::start(BINARY.as_ref(), settings).unwrap()
}

/// The library without a server, with its data under `folder`.
pub fn app(folder: &Path, settings: &[(&str, &str)]) -> App {
    let sources = Sources::default().set("data_dir", folder.join("data").to_str().unwrap()).unwrap();
    App::open(settings.iter().fold(sources, |sources, (key, value)| sources.set(key, value).unwrap()).finish().unwrap())
        .unwrap()
}

/// Other people's files, which are not in the repository.
pub fn shared_media(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("TEST_MEDIA_DIR").expect("TEST_MEDIA_DIR names the test media")).join(name)
}

pub fn weights(model: &str) -> PathBuf {
    WeightStore::from_environment().fetch(Published::find(model).unwrap(), drop).unwrap()
}

/// Set this to check against references made from other pictures, with those pictures beside them.
const OTHER_REFERENCES: &str = "TEST_REFERENCE_DIR";

pub fn reference(name: &str) -> Vec<Value> {
    let folder = std::env::var_os(OTHER_REFERENCES)
        .map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference"), PathBuf::from);
    items(&serde_json::from_slice::<Value>(&std::fs::read(folder.join(name)).unwrap()).unwrap()["cases"]).to_vec()
}

pub fn reference_picture(case: &Value) -> Picture {
    let name = text(&case["photo"]);
    let source =
        MediaFile::at(std::env::var_os(OTHER_REFERENCES).map_or(photo(name), |folder| Path::new(&folder).join(name)));
    let index = Index::build(&source, Limits { frame_pixels: 1 << 24, frames: 1 }).unwrap();
    FrameReader::new(source, index.into()).read(0).unwrap()
}

/// Runs a script under `tests/` with the Python that `make test` sets up, and returns the JSON that it prints.
pub fn python(script: &str, arguments: &[&str]) -> Value {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = std::process::Command::new(root.join("target/test-venv/bin/python"));
    let output = command
        .arg(root.join("tests").join(script))
        .args(arguments)
        .output_in_time()
        .expect("`make test` has set up Python");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

pub fn merged(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

pub fn results(server: &Server, layer: &Value) -> Vec<Value> {
    items(&server.get_json(&format!("/v1/layers/{}/results", text(layer))).unwrap()).to_vec()
}

pub fn bounds(object: &Value) -> [f32; 4] {
    [0, 1, 2, 3].map(|edge| number(&object["box"][edge]) as f32)
}

/// The reference arithmetic, on a GPU if the tests were built for one and find it.
pub fn exact_precision() -> Precision {
    framewire::nn::choose_device(None).unwrap();
    Precision::exact()
}

/// That device's default, and on a CPU also the one for CPUs without VNNI.
pub fn default_precisions() -> Vec<Precision> {
    let mut precisions = Vec::from_iter((exact_precision() == Precision::F32).then_some(Precision::Int8Paired));
    precisions.push(Precision::quickest());
    precisions.dedup();
    precisions
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("not a number: {value}"))
}

pub fn frame(server: &Server, media: &str, frame: usize) -> RgbImage {
    let response = server.get(&format!("/v1/media/{media}/frames/{frame}.png")).unwrap().successful().unwrap();
    image::load_from_memory(&response.body).unwrap().into_rgb8()
}

pub fn times(server: &Server, media: &str) -> Vec<f64> {
    items(&server.get_json(&format!("/v1/media/{media}/timestamps")).unwrap()["times"]).iter().map(number).collect()
}

/// Waits for the media's rendition, if it needs one, and saves what `/play` serves.
pub fn save_playable(server: &Server, media: &Value) -> PathBuf {
    if media["rendition_job"].is_string() {
        server.socket().unwrap().follow_job(&media["rendition_job"]).unwrap();
    }
    let path = server.scratch("played");
    std::fs::write(
        &path,
        server.get(&format!("/v1/media/{}/play", text(&media["id"]))).unwrap().successful().unwrap().body,
    )
    .unwrap();
    path
}

/// The mean difference in levels between two pictures of one size.
pub fn difference(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

pub fn runs(rle: &Value) -> Runs {
    let rle: Rle = serde_json::from_value(rle.clone()).unwrap();
    Runs::from_rle(&rle, (rle.size[1], rle.size[0])).unwrap()
}

pub fn mask_iou(a: &Runs, b: &Runs) -> f64 {
    a.iou(b).into()
}

pub fn file_count(folder: &Path) -> usize {
    folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .map(|path| if path.is_dir() { file_count(&path) } else { 1 })
        .sum()
}

/// Whether any file directly in the folder has this text in it.
pub fn holds(folder: &Path, text: &str) -> bool {
    let contents = folder.read_dir().unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    contents.into_iter().any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
}

/// For a state that nothing announces. Only the deadline depends on time.
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(std::time::Instant::now() < deadline, "it never came about"),
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
