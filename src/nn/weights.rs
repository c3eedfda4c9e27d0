//! Exact loading of a safetensors checkpoint: a missing, misshapen or unused tensor is an error.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use candle_core::{DType, Error, Result, Tensor, bail};
use parking_lot::Mutex;
use safetensors::tensor::Metadata;

use super::device::{allow_rounded_products, device, has_fused_kernels};
use super::{Linear, Norm, Precision, pool};

const HEADER_LENGTH_BYTES: u64 = 8;

/// Reads one tensor at a time, so that loading never holds the file and the model together.
pub struct Checkpoint {
    file: File,
    metadata: Metadata,
    data_offset: u64,
    renames: &'static [(&'static str, &'static str)],
    unused: Mutex<BTreeSet<String>>,
    uncalibrated: Mutex<Vec<Linear>>,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Self> {
        pool::thread_count();
        let mut file = File::open(path)?;
        let mut header_length = [0; HEADER_LENGTH_BYTES as usize];
        file.read_exact(&mut header_length)?;
        let header_bytes = u64::from_le_bytes(header_length);
        let header = std::io::BufReader::new((&file).take(header_bytes));
        let metadata: Metadata = serde_json::from_reader(header)
            .map_err(|error| Error::msg(format!("it is not a safetensors file: {error}")))?;
        let data_offset = HEADER_LENGTH_BYTES.saturating_add(header_bytes);
        if file.metadata()?.len() < data_offset.saturating_add(metadata.data_len() as u64) {
            bail!("the file is cut short");
        }
        let unused = Mutex::new(metadata.tensors().into_keys().collect());
        Ok(Self { file, metadata, data_offset, renames: &[], unused, uncalibrated: Mutex::default() })
    }

    /// Also finds a tensor under the name that these replacements make of its own.
    pub fn with_renames(self, renames: &'static [(&'static str, &'static str)]) -> Self {
        Self { renames, ..self }
    }

    fn stored_name(&self, name: String) -> String {
        let renamed = self.renames.iter().fold(name.clone(), |name, &(from, to)| name.replace(from, to));
        if self.metadata.info(&renamed).is_some() { renamed } else { name }
    }

    pub fn root(&self, precision: Precision) -> Weights<'_> {
        allow_rounded_products(precision == Precision::Half && !has_fused_kernels());
        Weights { checkpoint: self, prefix: String::new(), precision }
    }

    /// Fails if a tensor was never read, unless `is_spare` declares it.
    pub fn finish(self, is_spare: impl Fn(&str) -> bool) -> Result<()> {
        match self.unused.into_inner().into_iter().find(|name| !is_spare(name)) {
            Some(name) => bail!("tensor {name} is not part of this model"),
            None => Ok(()),
        }
    }
}

/// The tensors under one name prefix, and the precision for layers made from them.
#[derive(Clone)]
pub struct Weights<'a> {
    checkpoint: &'a Checkpoint,
    prefix: String,
    pub precision: Precision,
}

impl Weights<'_> {
    pub fn at(&self, name: impl std::fmt::Display) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..*self }
    }

    /// The same tensors, for layers that stay unquantized.
    pub fn float(&self) -> Self {
        Self { precision: self.precision.float(), ..self.clone() }
    }

    /// Quantizes the checkpoint's layers made so far, fitted to what `sample` feeds them. Without such
    /// layers it does not call `sample`. Until then they take four times the memory.
    pub fn calibrate<T>(&self, sample: impl FnOnce() -> Result<T>) -> Result<()> {
        let layers = std::mem::take(&mut *self.checkpoint.uncalibrated.lock());
        if !layers.is_empty() {
            sample()?;
        }
        pool::for_each_tile(layers.len(), |index| layers[index].quantize())
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.rows(name, shape, (0, shape[0]))
    }

    /// Reads only `count` of a tensor's rows.
    pub fn rows(&self, name: &str, shape: &[usize], (first, count): (usize, usize)) -> Result<Tensor> {
        let name = self.checkpoint.stored_name(format!("{}{name}", self.prefix));
        let Some(info) = self.checkpoint.metadata.info(&name) else { bail!("tensor {name} is missing") };
        if info.shape != shape {
            bail!("tensor {name} has shape {:?}, not {shape:?}", info.shape);
        }
        let (start, end) = info.data_offsets;
        let row_bytes = (end - start) / shape[0].max(1);
        let mut bytes = vec![0; count * row_bytes];
        self.checkpoint
            .file
            .read_exact_at(&mut bytes, self.checkpoint.data_offset + (start + first * row_bytes) as u64)?;
        self.checkpoint.unused.lock().remove(&name);
        let shape = [&[count], &shape[1..]].concat();
        Tensor::from_raw_buffer(&bytes, info.dtype.try_into()?, &shape, device())?.to_dtype(DType::F32)
    }

    /// A layer's `weight`, whose first dimension is its outputs, and its `bias`.
    pub fn affine(&self, name: &str, shape: &[usize]) -> Result<(Tensor, Tensor)> {
        let layer = self.at(name);
        Ok((layer.tensor("weight", shape)?, layer.tensor("bias", &shape[..1])?))
    }

    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        let (weight, bias) = self.affine(name, &[outputs, inputs])?;
        self.layer(&weight, Some(&bias))
    }

    /// A layer at this precision, which `calibrate` finishes.
    pub fn layer(&self, weight: &Tensor, bias: Option<&Tensor>) -> Result<Linear> {
        let layer = Linear::new(weight, bias, self.precision)?;
        if self.precision.is_integer() {
            self.checkpoint.uncalibrated.lock().push(layer.clone());
        }
        Ok(layer)
    }

    pub fn layer_norm(&self, name: &str, width: usize, epsilon: f32) -> Result<Norm> {
        let (scale, shift) = self.affine(name, &[width])?;
        Norm::layer(&scale, &shift, epsilon)
    }
}
