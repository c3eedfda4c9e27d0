//! What a kernel reads: the rows of a tensor, or the patches of an image without a copy.

use candle_core::{DType, Result, Tensor};

use super::matrix::{Address, LOAD_HALVES, Matrix, is_aligned, split_rows, unwritten};
use super::pointwise::{Operation, map_values};
use crate::nn::Patches;

#[derive(Clone)]
pub struct Operand {
    pixels: Tensor,
    /// Their order, if they have one, is on the card.
    patches: Option<(Patches<'static>, Option<Tensor>)>,
    pub rows: usize,
    pub width: usize,
}

/// The twin of `Operand` in `common.cu`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct OperandFields<'a> {
    pixels: Matrix<'a>,
    order: Address<'a>,
    height: i32,
    width: i32,
    channels: i32,
    kernel: i32,
    stride: i32,
    padding: i32,
    output_width: i32,
}

impl Operand {
    pub fn of(tensor: Tensor) -> Result<Self> {
        let (rows, width) = tensor.dims2()?;
        Ok(Self { pixels: tensor, patches: None, rows, width })
    }

    /// The image must have the height and width that `patches` gives.
    pub fn of_patches(image: &Tensor, patches: Patches) -> Result<Self> {
        let Patches { height, width, kernel, stride, padding, order } = patches;
        let order = order.map(|order| Tensor::new(order, image.device())).transpose()?;
        Ok(Self {
            pixels: image.clone(),
            patches: Some((Patches { height, width, kernel, stride, padding, order: None }, order)),
            rows: patches.count(),
            width: image.dim(1)? * kernel * kernel,
        })
    }

    pub fn fields(&self) -> Result<OperandFields<'_>> {
        let (patches, order) = match &self.patches {
            Some((patches, order)) => (*patches, order.as_ref()),
            None => (Patches { height: 1, width: self.rows, kernel: 1, stride: 1, padding: 0, order: None }, None),
        };
        Ok(OperandFields {
            pixels: Matrix::of(&self.pixels)?,
            order: Address::or_null(order)?,
            height: patches.height as i32,
            width: patches.width as i32,
            channels: self.pixels.dim(1)? as i32,
            kernel: patches.kernel as i32,
            stride: patches.stride as i32,
            padding: patches.padding as i32,
            output_width: patches.output_size().1 as i32,
        })
    }

    pub fn is_half(&self) -> bool {
        self.pixels.dtype() == DType::F16
    }

    pub fn is_aligned(&self) -> bool {
        is_aligned(&self.pixels)
    }

    /// The rows, in whichever type they have.
    pub fn tensor(&self) -> Result<Tensor> {
        if self.patches.is_none() { Ok(self.pixels.clone()) } else { self.copied(DType::F32, self.width) }
    }

    /// Each row as several of `width`.
    pub fn split(&self, width: usize) -> Result<Self> {
        if width == self.width { Ok(self.clone()) } else { Self::of(split_rows(&self.tensor()?, width)?) }
    }

    /// The rows as floats, which are aligned if their width allows.
    pub fn floats(&self) -> Result<Tensor> {
        self.aligned(DType::F32, self.width)
    }

    /// The rows as aligned halves, filled up with zeros if their width needs it.
    pub fn halves(&self) -> Result<Tensor> {
        self.aligned(DType::F16, self.width.next_multiple_of(LOAD_HALVES))
    }

    fn aligned(&self, dtype: DType, width: usize) -> Result<Tensor> {
        let is_ready = self.patches.is_none() && self.pixels.dtype() == dtype && self.is_aligned();
        if is_ready { Ok(self.pixels.clone()) } else { self.copied(dtype, width) }
    }

    fn copied(&self, dtype: DType, width: usize) -> Result<Tensor> {
        let copy = unwritten((self.rows, width), dtype)?;
        map_values(self, Operation::Copy, None, &copy.narrow(1, 0, self.width)?)?;
        Ok(copy)
    }
}
