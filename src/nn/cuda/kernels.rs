//! Compiles the kernels for the card in use, and launches them.

use std::sync::{Arc, LazyLock};

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute, CUmemPool_attribute};
use candle_core::cuda::cudarc::driver::{CudaFunction, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg, result};
use candle_core::cuda::cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use candle_core::{CudaDevice, Error, Result, bail};

use super::attention::HEAD_SHAPES;
use super::product::TILES;
use crate::nn::device;

const SOURCE: &str = concat!(
    include_str!("common.cu"),
    include_str!("product.cu"),
    include_str!("attention.cu"),
    include_str!("pointwise.cu"),
);
const OLDEST_CAPABILITY: (i32, i32) = (8, 0);
const POINTWISE_THREADS: usize = 256;
pub const WARP_LANES: usize = 32;
/// The values that each row in shared memory is lengthened by, as in `common.cu`.
pub const SKEW: usize = 8;

static KERNELS: LazyLock<Option<Kernels>> = LazyLock::new(|| {
    Kernels::compile(device().as_cuda_device().ok()?)
        .inspect_err(|error| tracing::warn!("the GPU will run slower, without fused kernels: {error}"))
        .ok()
});

/// The first call compiles the kernels.
pub fn is_ready() -> bool {
    cfg!(feature = "fused-cuda") && KERNELS.is_some()
}

pub fn kernels() -> Result<&'static Kernels> {
    KERNELS.as_ref().ok_or_else(|| Error::msg("this device has no fused kernels"))
}

/// By default the driver gives freed memory back whenever a result is read, and maps it anew for the next layer.
pub fn keep_freed_memory(device: &CudaDevice) -> Result<()> {
    let (stream, mut kept_bytes) = (device.cuda_stream(), u64::MAX);
    if !stream.context().has_async_alloc() {
        return Ok(());
    }
    let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: the device is open, and this attribute is a `u64`.
    unsafe {
        let pool = result::device::get_mem_pool(stream.context().cu_device()).w()?;
        result::mem_pool::set_attribute(pool, attribute, (&raw mut kept_bytes).cast()).w()
    }
}

/// One instance of a kernel's template.
pub struct Variant {
    pub name: String,
    /// The line of CUDA that makes it.
    pub definition: String,
    pub threads: usize,
    pub shared_bytes: usize,
}

pub struct Kernels {
    /// For each of `TILES`, the kernel that reads floats, and the one that reads halves.
    pub products: [Vec<Kernel>; 2],
    /// For each of `HEAD_SHAPES`.
    pub attentions: Vec<Kernel>,
    pub merge_splits: Kernel,
    pub append_tokens: Kernel,
    pub map_values: Kernel,
    pub normalize_rows: Kernel,
    pub convolve_depthwise: Kernel,
    pub processors: usize,
}

impl Kernels {
    fn compile(device: &CudaDevice) -> Result<Self> {
        let stream = device.cuda_stream();
        let context = stream.context();
        let (major, minor) = context.compute_capability().w()?;
        if (major, minor) < OLDEST_CAPABILITY {
            bail!("its compute capability is only {major}.{minor}");
        }
        let [floats, halves] = [false, true].map(|is_half| TILES.map(|tile| tile.variant(is_half)));
        let attentions = HEAD_SHAPES.map(|shape| shape.variant());
        let mut source = SOURCE.to_owned();
        source.extend(floats.iter().chain(&halves).chain(&attentions).map(|variant| variant.definition.as_str()));
        let options = vec![format!("--gpu-architecture=compute_{major}{minor}")];
        let program = compile_ptx_with_opts(source, CompileOptions { options, ..Default::default() }).w()?;
        let module = context.load_module(program).w()?;

        let load = |name: &str, threads: usize, shared_bytes: usize| -> Result<Kernel> {
            let function = module.load_function(name).w()?;
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            function.set_attribute(attribute, shared_bytes as i32).w()?;
            Ok(Kernel { function, stream: stream.clone(), threads, shared_bytes })
        };
        let load_all = |variants: &[Variant]| -> Result<Vec<Kernel>> {
            variants.iter().map(|variant| load(&variant.name, variant.threads, variant.shared_bytes)).collect()
        };
        let pointwise = |name: &str| load(name, POINTWISE_THREADS, 0);
        Ok(Self {
            products: [load_all(&floats)?, load_all(&halves)?],
            attentions: load_all(&attentions)?,
            merge_splits: pointwise("merge_splits")?,
            append_tokens: pointwise("append_tokens")?,
            map_values: pointwise("map_values")?,
            normalize_rows: pointwise("normalize_rows")?,
            convolve_depthwise: pointwise("convolve_depthwise")?,
            processors: context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).w()? as usize,
        })
    }
}

pub struct Kernel {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    threads: usize,
    shared_bytes: usize,
}

#[repr(C)]
struct Argument<Job>(Job);

// SAFETY: only `Kernel::launch` makes one, and its callers vouch for the layout.
unsafe impl<Job: Copy> DeviceRepr for Argument<Job> {}

impl Kernel {
    /// # Safety
    /// `Job` must be laid out as the kernel's argument is, and its sizes must lie within its tensors.
    pub unsafe fn launch<Job: Copy>(&self, [x, y, z]: [usize; 3], job: Job) -> Result<()> {
        if x * y * z == 0 {
            return Ok(());
        }
        let config = LaunchConfig {
            grid_dim: (x as u32, y as u32, z as u32),
            block_dim: (self.threads as u32, 1, 1),
            shared_mem_bytes: self.shared_bytes as u32,
        };
        let argument = Argument(job);
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&argument);
        // SAFETY: passed on to the caller.
        unsafe { launch.launch(config) }.w()?;
        Ok(())
    }

    /// Launches at least this many threads.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_threads<Job: Copy>(&self, threads: usize, job: Job) -> Result<()> {
        if i32::try_from(threads + self.threads).is_err() {
            bail!("{threads} values are too many for one kernel");
        }
        // SAFETY: passed on to the caller.
        unsafe { self.launch([threads.div_ceil(self.threads), 1, 1], job) }
    }
}
