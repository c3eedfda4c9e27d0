//! Sharing and fairness between clicks, with a network that stops at a barrier.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};

use framewire::error::Code;
use framewire::models::sam2::{Candidate, Prompt, Resolution};
use framewire::nn::{self, Precision};
use framewire::protocol::{Point, Prepare, Stage, Suggest};
use framewire::runtime::{Model, Weighted};
use framewire::segment::{MaskModel, Segmenter};

use futures_util::future::join_all;
use image::RgbImage;
use tokio::sync::Notify;

use crate::support::*;

const HELD_FRAME: u32 = 5;
static ENCODED: Mutex<Vec<(u32, Resolution)>> = Mutex::new(Vec::new());
static AT_BARRIER: LazyLock<Notify> = LazyLock::new(Notify::new);
static IS_RELEASED: AtomicBool = AtomicBool::new(false);

struct Scripted;

impl Model for Scripted {
    fn load(_: &Path, _: Precision) -> candle_core::Result<Self> {
        Ok(Self)
    }
}

impl Weighted for Scripted {
    fn size_bytes(&self) -> usize {
        1
    }
}

impl MaskModel for Scripted {
    type Embedding = Self;

    /// The held frame's final encoding keeps the cores busy, as a real one does, until released.
    fn encode(&self, picture: &RgbImage, resolution: Resolution) -> candle_core::Result<Self> {
        let frame = clips::number_in(picture);
        ENCODED.lock().unwrap().push((frame, resolution));
        if (frame, resolution) == (HELD_FRAME, Resolution::Full) {
            AT_BARRIER.notify_one();
            while !IS_RELEASED.load(SeqCst) {
                nn::yield_point()?;
                std::thread::yield_now();
            }
        }
        Ok(Self)
    }

    fn decode(&self, _: &Self, _: &Prompt, _: usize) -> candle_core::Result<Vec<Candidate>> {
        Ok(vec![Candidate { score: 1.0, side: 1, logits: vec![1.0] }])
    }
}

#[tokio::test]
async fn sixteen_first_clicks_share_one_load_and_one_encode_per_stage_and_lock_nobody_out() {
    let folder = tempfile::tempdir().unwrap();
    let app = app(folder.path(), &[("segment_model", folder.path().to_str().unwrap()), ("max_model_requests", "17")]);
    clips::plain(&folder.path().join("clip.mp4"));
    let bytes = std::fs::read(folder.path().join("clip.mp4")).unwrap();
    let media =
        app.library.upload("clip".into(), None, futures_util::stream::iter([Ok(bytes.into())])).await.unwrap().id;
    let segmenter =
        Segmenter::<Scripted>::new(&app.settings, app.library.clone(), app.models.clone(), app.scheduler.clone());

    let (drafted, drafts) = flume::unbounded();
    let click = async |frame| {
        let request = Suggest {
            media: media.clone(),
            frame,
            points: Some(vec![Point { x: 1.0, y: 1.0, label: 1 }]),
            ..Suggest::default()
        };
        let mut stages = Vec::new();
        let emit = |mask: framewire::protocol::Mask| {
            stages.push(mask.stage);
            drafted.send(()).unwrap();
        };
        segmenter.suggest(&request, &Default::default(), emit).await.unwrap();
        stages
    };
    let meanwhile = async {
        AT_BARRIER.notified().await;
        for _ in 0..16 {
            drafts.recv_async().await.unwrap();
        }
        assert_eq!(click(9).await, [Stage::Draft, Stage::Final]);
        assert_eq!(click(9).await, [Stage::Final]);

        let _seventeenth = app.scheduler.admit().unwrap();
        let refusal = segmenter.prepare(&Prepare { media: media.clone(), frame: 1, slot: None }).await;
        assert_eq!(refusal.unwrap_err().code, Code::Overloaded);
        IS_RELEASED.store(true, SeqCst);
    };
    let (answers, ()) = tokio::join!(join_all((0..16).map(|_| click(HELD_FRAME))), meanwhile);

    assert_eq!(answers, vec![[Stage::Draft, Stage::Final]; 16]);
    let held_encodes = ENCODED.lock().unwrap().iter().filter(|(frame, _)| *frame == HELD_FRAME).count();
    assert_eq!((app.models.loads(), held_encodes, segmenter.encodes()), (1, 2, 4));
}
