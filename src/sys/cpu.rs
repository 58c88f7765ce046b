//! Using instructions that not every processor of the architecture has.

/// Runs `work`, compiled a second time for AVX2 and BMI2 and chosen where the processor has them.
/// `work` must be `#[inline(always)]`. Builds without `http` leave out the detection, for size.
#[inline(always)]
pub(crate) fn with_newer_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(all(target_arch = "x86_64", feature = "http"))]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn newer<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi1") && has!("bmi2") {
            // SAFETY: the processor has just been found to have what `newer` is compiled for.
            return unsafe { newer(work) };
        }
    }
    work()
}
