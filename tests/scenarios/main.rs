//! Scenarios against a real server on port 0, and a few against the library where only that can
//! prove the point. They are one binary, so that they link once.

mod access;
mod analysis;
mod authors;
mod chat;
mod chat_replay;
mod click_sharing;
mod clicks;
mod cluster;
mod command_line;
mod damage;
mod detectors;
mod detr_accuracy;
mod exports;
mod frame_exactness;
// Arm CPUs sum half-precision products in half precision, as no GPU does.
#[cfg(any(target_arch = "x86_64", feature = "cuda", feature = "metal"))]
mod gpu_forms;
mod imports;
mod job_items;
mod layout;
mod limits;
mod live;
mod live_scripted;
mod log;
mod overload;
mod paging;
mod photos;
mod pictures;
mod propagation;
mod ranges;
mod real_files;
mod renditions;
mod review;
mod roles;
mod sam2_accuracy;
mod saved_folders;
mod secrets;
mod socket;
mod support;
mod tracking;
mod upgrade;
mod uploads;
mod vlm_accuracy;
mod weight_cache;
