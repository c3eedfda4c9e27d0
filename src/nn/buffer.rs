//! Memory for kernels: views of tensors, outputs that tiles share, and per-thread scratch space.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use candle_core::{CpuStorage, Device, InplaceOp1, Layout, Result, Storage, Tensor, bail};

/// The rows of a CPU tensor, which may be a column range of a wider one.
pub(super) struct View<'a> {
    storage: Box<dyn Deref<Target = Storage> + 'a>,
    offset: usize,
    rows: usize,
    width: usize,
    stride: usize,
}

/// A `View` that threads can share.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    values: &'a [f32],
    pub rows: usize,
    pub width: usize,
    stride: usize,
}

impl<'a> View<'a> {
    pub fn of(tensor: &'a Tensor) -> Result<Self> {
        let (storage, layout) = tensor.storage_and_layout();
        let (rows, width) = tensor.dims2()?;
        if width > 1 && layout.stride()[1] != 1 {
            bail!("a fused layer needs contiguous rows");
        }
        let (offset, stride) = (layout.start_offset(), layout.stride()[0]);
        Ok(Self { storage: Box::new(storage), offset, rows, width, stride })
    }

    pub fn table(&self) -> Result<Table<'_>> {
        let Storage::Cpu(storage) = &**self.storage else { bail!("a fused layer needs a CPU tensor") };
        let values = &storage.as_slice()?[self.offset..];
        Ok(Table { values, rows: self.rows, width: self.width, stride: self.stride })
    }
}

impl<'a> Table<'a> {
    pub fn new(values: &'a [f32], width: usize) -> Self {
        Self { values, rows: values.len() / width, width, stride: width }
    }

    pub fn repeating(row: &'a [f32], rows: usize) -> Self {
        Self { values: row, rows, width: row.len(), stride: 0 }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &'a [f32] {
        &self.values[index * self.stride..][..self.width]
    }

    /// Consecutive rows as one slice. The table must have no gaps between rows.
    pub fn flat(&self, first: usize, count: usize) -> &'a [f32] {
        assert!(self.stride == self.width || self.rows == 1, "rows are not adjacent");
        &self.values[first * self.width..][..count * self.width]
    }

    pub fn columns(&self, first: usize, width: usize) -> Self {
        Self { values: &self.values[first..], width, ..*self }
    }

    pub fn row_range(&self, first: usize, rows: usize) -> Self {
        Self { values: &self.values[first * self.stride..], rows, ..*self }
    }

    /// Copies the named rows into scratch space.
    pub fn gather(&self, rows: impl ExactSizeIterator<Item = usize>) -> Scratch<f32> {
        let mut gathered = Scratch::new(rows.len() * self.width);
        let (mut rows, mut filled) = (rows.peekable(), 0);
        while let Some(first) = rows.next() {
            let mut count = 1;
            while self.stride == self.width && rows.next_if_eq(&(first + count)).is_some() {
                count += 1;
            }
            gathered[filled..][..count * self.width]
                .copy_from_slice(&self.values[first * self.stride..][..count * self.width]);
            filled += count * self.width;
        }
        gathered
    }

    pub fn transpose_into(&self, columns: &mut [f32]) {
        rten_tensor::MatrixMut::from_data([self.width, self.rows], columns).copy_from(&self.matrix().transposed());
    }

    pub fn matrix(&self) -> rten_tensor::Matrix<'a, f32> {
        rten_tensor::Matrix::from_slice_with_strides([self.rows, self.width], self.values, [self.stride, 1])
            .expect("a table lies within its values")
    }
}

/// Lends a contiguous CPU tensor's values to `change`.
pub(super) fn change_in_place(tensor: &Tensor, change: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<()> {
    struct Once<F>(Cell<Option<F>>);
    impl<F: FnOnce(&mut [f32]) -> Result<()>> InplaceOp1 for Once<F> {
        fn name(&self) -> &'static str {
            "change in place"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
            match (storage, layout.contiguous_offsets(), self.0.take()) {
                (CpuStorage::F32(values), Some((start, end)), Some(change)) => change(&mut values[start..end]),
                _ => bail!("only a contiguous f32 tensor is changed in place"),
            }
        }
    }
    tensor.inplace_op1(&Once(Cell::new(Some(change))))
}

/// A result that tiles fill side by side. It is not zeroed first, which would cost a pass over
/// memory per layer.
pub(super) struct Output {
    values: Vec<f32>,
    start: *mut f32,
    shape: (usize, usize),
}

// SAFETY: shared access only writes through `start`, to ranges that callers keep disjoint.
unsafe impl Sync for Output {}

impl Output {
    pub fn new(rows: usize, width: usize) -> Self {
        let mut values = Vec::with_capacity(rows * width);
        Self { start: values.as_mut_ptr(), values, shape: (rows, width) }
    }

    /// # Safety
    /// No other thread may write the same range at the same time.
    pub unsafe fn write(&self, offset: usize, values: &[f32]) {
        assert!(offset + values.len() <= self.shape.0 * self.shape.1);
        // SAFETY: the range is inside the allocation, and the caller has it alone.
        unsafe { self.start.add(offset).copy_from_nonoverlapping(values.as_ptr(), values.len()) }
    }

    /// # Safety
    /// Every value must have been written.
    pub unsafe fn finish(mut self) -> Result<Tensor> {
        // SAFETY: the capacity is this length, and the caller filled it.
        unsafe { self.values.set_len(self.shape.0 * self.shape.1) };
        Tensor::from_vec(self.values, self.shape, &Device::Cpu)
    }
}

const CACHE_LINE_BYTES: usize = 64;

thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) });

/// A cache-aligned buffer with arbitrary contents. The last one dropped on a thread is the next
/// one handed out, so it is usually still in cache.
pub(super) struct Scratch<T> {
    bytes: Vec<u8>,
    start: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Scratch<T> {
    pub fn new(len: usize) -> Self {
        let mut bytes = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        let needed = len * size_of::<T>() + CACHE_LINE_BYTES;
        if bytes.len() < needed {
            bytes = vec![0; needed];
        }
        let start = bytes.as_ptr().align_offset(CACHE_LINE_BYTES);
        Self { bytes, start, len, element: PhantomData }
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.start..][..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes[self.start..][..self.len * size_of::<T>()])
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.bytes)));
    }
}
