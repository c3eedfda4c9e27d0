//! The one device that all tensors live on.

use std::sync::OnceLock;

use candle_core::Device;

static DEVICE: OnceLock<Device> = OnceLock::new();

#[derive(Clone, Copy, Debug)]
pub enum Backend {
    Cpu,
    Cuda,
    Metal,
}

/// `None` takes a GPU if there is one. Only the first choice in a process counts.
pub fn choose_device(wanted: Option<Backend>) -> Result<(), String> {
    let device = match wanted {
        Some(backend) => open(backend)?,
        None => open(Backend::Cuda).or_else(|_| open(Backend::Metal)).unwrap_or(Device::Cpu),
    };
    DEVICE.get_or_init(|| device);
    // This compiles them, so that no request waits for that.
    has_fused_kernels();
    Ok(())
}

pub fn device() -> &'static Device {
    DEVICE.get_or_init(|| Device::Cpu)
}

#[cfg(feature = "cuda")]
pub(super) fn has_fused_kernels() -> bool {
    super::cuda::is_ready()
}

#[cfg(not(feature = "cuda"))]
pub(super) fn has_fused_kernels() -> bool {
    false
}

fn open(backend: Backend) -> Result<Device, String> {
    let (feature, is_built, open): (_, _, fn(usize) -> _) = match backend {
        Backend::Cpu => return Ok(Device::Cpu),
        // One stream for all threads, so that work runs in the order that the scheduler gave it.
        Backend::Cuda => ("cuda", cfg!(feature = "cuda"), Device::new_cuda_with_stream),
        Backend::Metal => ("metal", cfg!(feature = "metal"), Device::new_metal),
    };
    if !is_built {
        return Err(format!(
            "this binary was built without {feature}; build it with `--features {feature}`, or use \"auto\""
        ));
    }
    let device = open(0)
        .map_err(|error| format!("no {feature} device can be opened ({error}); check the driver, or use \"auto\""))?;
    #[cfg(feature = "cuda")]
    if let Device::Cuda(cuda) = &device {
        // SAFETY: these events order a buffer's uses between streams, and there is one stream.
        unsafe { cuda.disable_event_tracking() };
        super::cuda::keep_freed_memory(cuda).map_err(|error| error.to_string())?;
    }
    Ok(device)
}

/// Lets a GPU round the inputs of `f32` products to half precision's ten bits, keeping their range.
pub(super) fn allow_rounded_products(is_allowed: bool) {
    candle_core::cuda::set_gemm_reduced_precision_f32(is_allowed);
}
