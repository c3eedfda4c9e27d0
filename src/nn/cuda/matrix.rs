//! Tensors as kernels see them. Each borrows its tensor, which therefore lives until the launch.

use std::marker::PhantomData;

use candle_core::cuda::CudaStorageSlice;
use candle_core::cuda::cudarc::driver::{CudaSlice, DevicePtr};
use candle_core::{DType, Result, Storage, Tensor, bail};

use crate::nn::device;

/// The widest load.
const LOAD_BYTES: usize = 16;
pub const LOAD_HALVES: usize = LOAD_BYTES / 2;
pub const LOAD_FLOATS: usize = LOAD_BYTES / size_of::<f32>();

/// The default is a null pointer.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Address<'a>(u64, PhantomData<&'a Tensor>);

impl<'a> Address<'a> {
    pub fn of(tensor: &'a Tensor) -> Result<Self> {
        fn start_of<T>(slice: &CudaSlice<T>) -> u64 {
            slice.device_ptr(slice.stream()).0
        }
        let (storage, layout) = tensor.storage_and_layout();
        let Storage::Cuda(storage) = &*storage else { bail!("a CUDA kernel needs a CUDA tensor") };
        let start = match &storage.slice {
            CudaStorageSlice::F32(slice) => start_of(slice),
            CudaStorageSlice::F16(slice) => start_of(slice),
            CudaStorageSlice::U32(slice) => start_of(slice),
            _ => bail!("no kernel reads {:?}", tensor.dtype()),
        };
        Ok(Self(start + (layout.start_offset() * tensor.dtype().size_in_bytes()) as u64, PhantomData))
    }

    pub fn or_null(tensor: Option<&'a Tensor>) -> Result<Self> {
        tensor.map_or(Ok(Self::default()), Self::of)
    }
}

/// Rows that may be a column range of a wider tensor. The default is absent.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Matrix<'a> {
    address: Address<'a>,
    stride: i32,
    is_half: i32,
}

impl<'a> Matrix<'a> {
    pub fn of(tensor: &'a Tensor) -> Result<Self> {
        if tensor.dims2()?.1 > 1 && tensor.stride()[1] != 1 {
            bail!("a fused layer needs contiguous rows");
        }
        let is_half = i32::from(tensor.dtype() == DType::F16);
        Ok(Self { address: Address::of(tensor)?, stride: tensor.stride()[0] as i32, is_half })
    }

    pub fn of_floats(tensor: &'a Tensor) -> Result<Self> {
        if tensor.dtype() != DType::F32 {
            bail!("this kernel reads f32, not {:?}", tensor.dtype());
        }
        Self::of(tensor)
    }
}

/// Whether each row of a matrix is a whole number of the widest loads, and starts at one.
pub fn is_aligned(matrix: &Tensor) -> bool {
    [matrix.layout().start_offset(), matrix.stride()[0], matrix.dims()[1]]
        .into_iter()
        .all(|values| (values * matrix.dtype().size_in_bytes()).is_multiple_of(LOAD_BYTES))
}

/// A tensor for a kernel to fill.
pub fn unwritten(shape: (usize, usize), dtype: DType) -> Result<Tensor> {
    // SAFETY: the memory is the card's, and any bits in it are some float.
    unsafe { Tensor::empty(shape, dtype, device()) }
}

/// Each row as several of `width`. A contiguous tensor shares its memory with the result.
pub fn split_rows(matrix: &Tensor, width: usize) -> Result<Tensor> {
    if matrix.dim(1)? == width { Ok(matrix.clone()) } else { matrix.reshape(((), width)) }
}
