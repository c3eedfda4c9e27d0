//! The tiny ONNX detectors of `tests/detectors/synthetic.py`.

use std::path::PathBuf;

use super::*;

pub struct OnnxFiles(tempfile::TempDir);

impl OnnxFiles {
    pub fn write() -> Self {
        let files = Self(tempfile::tempdir().unwrap());
        python("detectors/synthetic.py", &[files.0.path().to_str().unwrap()]);
        RgbImage::from_pixel(200, 100, image::Rgb([255, 0, 0])).save(files.red_picture()).unwrap();
        files
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// Each detector finds a dog in it, at `[20, 10, 100, 80]`.
    pub fn red_picture(&self) -> PathBuf {
        self.path("red.png")
    }

    /// Uploads `file` as `name`, which may end in a query. Returns the status and the answer.
    pub fn put(&self, server: &Server, file: &str, name: &str) -> (u16, Value) {
        let body = std::fs::read(self.path(file)).unwrap();
        let response = server.request("PUT", &format!("/v1/detectors/{name}"), &[], body).unwrap();
        (response.status, response.json().unwrap())
    }
}
