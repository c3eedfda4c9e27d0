//! The shapes in which layers store what the protocol also carries. A change here needs a store
//! migration, and a change to a wire type only needs its conversion here to follow.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::protocol::{AnnotationFields, AnnotationKind, FramePrompt, Object, Origin, Point, Rle};

pub trait Stored: Serialize + DeserializeOwned {
    type Value;

    fn of(value: &Self::Value) -> Self;
    fn restore(self) -> Self::Value;
}

/// For `#[serde(with)]`: writes and reads a field in the shape `T`.
pub struct As<T>(PhantomData<T>);

impl<T: Stored> As<T> {
    pub fn serialize<S: Serializer>(value: &T::Value, serializer: S) -> Result<S::Ok, S::Error> {
        T::of(value).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<T::Value, D::Error> {
        <T as Deserialize>::deserialize(deserializer).map(T::restore)
    }
}

impl<T: Stored> Stored for Option<T> {
    type Value = Option<T::Value>;

    fn of(value: &Self::Value) -> Self {
        value.as_ref().map(T::of)
    }

    fn restore(self) -> Self::Value {
        self.map(T::restore)
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredMask {
    size: [u32; 2],
    counts: String,
}

impl Stored for StoredMask {
    type Value = Rle;

    fn of(rle: &Rle) -> Self {
        Self { size: rle.size, counts: rle.counts.clone() }
    }

    fn restore(self) -> Rle {
        Rle { size: self.size, counts: self.counts }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DrawnObject {
    track: u32,
    label: String,
    #[serde(rename = "box")]
    bounds: [f32; 4],
    rle: Option<StoredMask>,
}

impl Stored for DrawnObject {
    type Value = Object;

    fn of(object: &Object) -> Self {
        Self { track: object.track, label: object.label.clone(), bounds: object.bounds, rle: Stored::of(&object.rle) }
    }

    fn restore(self) -> Object {
        let Self { track, label, bounds, rle } = self;
        Object { track, label, score: 1.0, bounds, source: Origin::Human, rle: rle.restore(), name: None }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredPoint {
    x: f32,
    y: f32,
    label: u8,
}

#[derive(Serialize, Deserialize)]
pub struct StoredPrompt {
    frame: u32,
    points: Option<Vec<StoredPoint>>,
    #[serde(rename = "box")]
    bounds: Option<[f32; 4]>,
    rle: Option<StoredMask>,
}

impl Stored for StoredPrompt {
    type Value = FramePrompt;

    fn of(prompt: &FramePrompt) -> Self {
        let store = |point: &Point| StoredPoint { x: point.x, y: point.y, label: point.label };
        let points = prompt.points.as_ref().map(|points| points.iter().map(store).collect());
        Self { frame: prompt.frame, points, bounds: prompt.bounds, rle: Stored::of(&prompt.rle) }
    }

    fn restore(self) -> FramePrompt {
        let restore = |point: StoredPoint| Point { x: point.x, y: point.y, label: point.label };
        let points = self.points.map(|points| points.into_iter().map(restore).collect());
        FramePrompt { frame: self.frame, points, bounds: self.bounds, rle: self.rle.restore() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredAnnotationKind {
    Event,
    Exclude,
    Custom,
}

#[derive(Serialize, Deserialize)]
pub struct StoredAnnotation {
    kind: StoredAnnotationKind,
    #[serde(default)]
    label: String,
    first: u32,
    last: u32,
    track: Option<u32>,
    layer: Option<String>,
    note: Option<String>,
}

impl Stored for StoredAnnotation {
    type Value = AnnotationFields;

    fn of(fields: &AnnotationFields) -> Self {
        let AnnotationFields { kind, label, first, last, track, layer, note } = fields.clone();
        let kind = match kind {
            AnnotationKind::Event => StoredAnnotationKind::Event,
            AnnotationKind::Exclude => StoredAnnotationKind::Exclude,
            AnnotationKind::Custom => StoredAnnotationKind::Custom,
        };
        Self { kind, label, first, last, track, layer, note }
    }

    fn restore(self) -> AnnotationFields {
        let Self { kind, label, first, last, track, layer, note } = self;
        let kind = match kind {
            StoredAnnotationKind::Event => AnnotationKind::Event,
            StoredAnnotationKind::Exclude => AnnotationKind::Exclude,
            StoredAnnotationKind::Custom => AnnotationKind::Custom,
        };
        AnnotationFields { kind, label, first, last, track, layer, note }
    }
}
