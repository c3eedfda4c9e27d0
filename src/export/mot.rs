//! MOTChallenge's text format, which counts both frames and pixels from one.

use std::io::Write;

use super::{Exported, corner_and_size};
use crate::error::Result;

pub fn write(exported: &Exported, out: &mut dyn Write) -> Result<()> {
    exported.for_each(|result| {
        for object in &result.objects {
            let [left, top, width, height] = corner_and_size(object.bounds);
            let (frame, left, top) = (result.frame + 1, left + 1.0, top + 1.0);
            writeln!(
                out,
                "{frame},{},{left:.2},{top:.2},{width:.2},{height:.2},{:.4},-1,-1,-1",
                object.track, object.score
            )?;
        }
        Ok(())
    })
}
