//! `framewire analyze`: one file through the same job as the server runs, in a throw-away store.

use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use clap::Args;

use crate::analyze::Preset;
use crate::app::App;
use crate::detectors::Upload;
use crate::error::{Code, Error, Result, blocking, fail};
use crate::export::{self, Format, Options};
use crate::jobs::{JobKind, JobState};
use crate::protocol::Analyze;
use crate::runtime::is_plain_name;
use crate::settings::Settings;
use crate::store::Store;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Args)]
pub struct Arguments {
    /// A video or a photo.
    file: PathBuf,
    /// fast, balanced, accurate, or one saved in the data folder. [default: balanced]
    #[arg(long)]
    preset: Option<String>,
    /// An ONNX file, a detector uploaded to the data folder, a Hugging Face repository or a folder.
    /// [default: the preset's, or else `detect_model`]
    #[arg(long)]
    model: Option<String>,
    /// The names of an ONNX file's classes in order, comma-separated, in place of its own.
    #[arg(long, value_delimiter = ',', requires = "model")]
    classes: Option<Vec<String>>,
    /// [default: from the ending of --output, or else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// [default: standard output]
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The time of the first frame to analyse, in seconds.
    #[arg(long, value_name = "SECS")]
    start: Option<f64>,
    /// Frames at this time and later are left out.
    #[arg(long, value_name = "SECS")]
    end: Option<f64>,
    /// Detect every this many frames, and interpolate between.
    #[arg(long, value_name = "FRAMES")]
    stride: Option<u32>,
    /// Keep only these, comma-separated.
    #[arg(long, value_delimiter = ',')]
    labels: Option<Vec<String>>,
    /// The least score to keep, 0 to 1.
    #[arg(long)]
    threshold: Option<f64>,
}

pub fn run(arguments: Arguments, mut settings: Settings) -> Result<()> {
    let Arguments { file, preset, model, classes, format, output, start, end, stride, labels, threshold } = arguments;
    let format = format.unwrap_or_else(|| format_of(output.as_deref()));
    if matches!(format, Format::YoloSeg | Format::Png) {
        fail!(BadRequest, "that format needs masks, and an analysis finds only boxes; use `yolo` or `coco`");
    }
    let named = |path: &Path| {
        let path = path.display().to_string();
        move |error: std::io::Error| Error::from(error).during(path)
    };
    let file = file.canonicalize().map_err(named(&file))?;
    if output.as_ref().is_some_and(|output| output.canonicalize().is_ok_and(|output| output == file)) {
        fail!(BadRequest, "--output is the file being analysed; choose another");
    }
    // Made before the work, so that a bad path fails at once, and renamed after it, so that a failure loses nothing.
    let staged = output.as_deref().map(|output| stage_beside(output).map_err(named(output))).transpose()?.flatten();
    let saved_preset = preset.as_ref().filter(|name| !Preset::is_built_in(name));
    let saved_preset = saved_preset
        .map(|name| Store::peek(&settings.data_dir, |db| Ok((name.clone(), Preset::find(db, name)?))))
        .transpose()?;

    let scratch = tempfile::tempdir()?;
    let model = model.or_else(|| saved_preset.as_ref().and_then(|(_, preset)| preset.model.clone()));
    let onnx = model.as_deref().map(|model| onnx_detector(model, &settings.data_dir)).transpose()?.flatten();
    let onnx = onnx.map(|onnx| OnnxFile { labels: classes.or(onnx.labels), ..onnx });
    let model = onnx.as_ref().map(|onnx| onnx.name.clone()).or(model);
    // Whoever runs the command may read any folder, unlike a server's clients.
    settings.extra_detectors =
        model.iter().filter(|model| onnx.is_none() && Path::new(model).is_dir()).cloned().collect();
    let app =
        App::open(Settings { data_dir: scratch.path().to_owned(), import_folders: vec![file.clone()], ..settings })?;
    let media = app.library.import(&file.to_string_lossy())?;
    media.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let layer = super::block_on(async {
        if let Some(OnnxFile { name, labels, bytes }) = onnx {
            app.detectors.uploads.save(name, labels, async { Ok(bytes) }).await?;
        }
        super::models::pull(&app.detectors.stamp(model.as_deref()).await?.name)?;
        if let Some((name, preset)) = saved_preset {
            let labels = labels.clone().or(preset.labels);
            app.presets.save(name, Preset { model: model.clone(), labels, ..preset }).await?;
        }
        let queued = app
            .analyzer
            .analyze(Analyze { media: Some(media.id), job: None, preset, model, start, end, stride, labels, threshold })
            .await?;
        let _lanes = app.start_lanes(&[JobKind::Analysis], None)?;
        tokio::select! {
            outcome = follow(&app, &queued.job, &media.name) => outcome.map(|()| queued.layer),
            _ = tokio::signal::ctrl_c() => Err(Code::Conflict.because("interrupted")),
        }
    })?;

    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match (&staged, &output) {
        (Some(staged), _) => Box::new(staged.reopen()?),
        (None, Some(device)) => Box::new(std::fs::File::create(device).map_err(named(device))?),
        (None, None) => Box::new(std::io::stdout()),
    });
    let options = Options { format, first: None, last: None, boxes: None };
    export::write(&app.layers, &app.library, &layer, &options, &mut out)?;
    out.flush()?;
    staged.zip(output).map_or(Ok(()), |(staged, output)| {
        staged.persist(&output).map(drop).map_err(|failure| named(&output)(failure.error))
    })
}

struct OnnxFile {
    name: String,
    labels: Option<Vec<String>>,
    bytes: Bytes,
}

/// The upload or the file that `--model` names, if it is one of those.
fn onnx_detector(model: &str, data_dir: &Path) -> Result<Option<OnnxFile>> {
    if let Some((upload, bytes)) = Upload::peek(data_dir, model)? {
        return Ok(Some(OnnxFile { name: model.to_owned(), labels: Some(upload.labels), bytes }));
    }
    let path = Path::new(model);
    if !path.is_file() && !model.ends_with(".onnx") {
        return Ok(None);
    }
    let bytes = std::fs::read(path).map_err(|error| Error::from(error).during(model))?;
    let name = path.file_name().and_then(|name| name.to_str()).filter(|name| is_plain_name(name));
    Ok(Some(OnnxFile { name: name.unwrap_or("model.onnx").to_owned(), labels: None, bytes: bytes.into() }))
}

/// `None` for a device or a pipe, which is written to and never replaced.
fn stage_beside(output: &Path) -> std::io::Result<Option<tempfile::NamedTempFile>> {
    match output.metadata() {
        Ok(metadata) if metadata.is_dir() => Err(std::io::ErrorKind::IsADirectory.into()),
        Ok(metadata) if !metadata.is_file() || output.is_symlink() => Ok(None),
        _ => tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(output.parent().unwrap_or(output))
            .map(Some),
    }
}

fn format_of(output: Option<&Path>) -> Format {
    match output.and_then(Path::extension).and_then(|ending| ending.to_str()) {
        Some("json") => Format::Coco,
        Some("txt") => Format::Mot,
        Some("zip") => Format::Yolo,
        Some("csv") => Format::Csv,
        Some("mp4") => Format::Mp4,
        _ => Format::Jsonl,
    }
}

async fn follow(app: &App, id: &str, name: &str) -> Result<()> {
    let bar = super::progress_bar(name, 0, "{pos}/{len} frames");
    loop {
        let (jobs, id) = (app.jobs.clone(), id.to_owned());
        let job = blocking(move || jobs.get(&id)).await?;
        bar.set_length(job.total.into());
        bar.set_position(job.done.into());
        match (job.state, job.error) {
            (_, Some(error)) => return Err(error),
            (JobState::Done, _) => return Ok(()),
            _ => tokio::time::sleep(PROGRESS_INTERVAL).await,
        }
    }
}
