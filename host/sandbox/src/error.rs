use std::time::Duration;

/// Text that a guest supplied is cut to a few kibibytes, and is otherwise as it came.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the WebAssembly runtime cannot start here: {0}")]
    Runtime(String),
    #[error("it is not WebAssembly")]
    NotWasm,
    #[error("it is a core WebAssembly module, and a mapper is a component")]
    CoreModule,
    #[error("it is built for version {found} of the mapper interface, and this hbulk runs {known}")]
    OtherVersion { found: String, known: &'static str },
    #[error("it is no valid mapper: {0}")]
    NotAMapper(String),
    /// The mapper's own words, from `prepare`.
    #[error("{0}")]
    Refused(String),
    /// The mapper's own words, from `map-batch`.
    #[error("the mapper failed: {0}")]
    Failed(String),
    #[error("the mapper crashed: {0}")]
    Trapped(String),
    #[error("the mapper's output is malformed: {0}")]
    Malformed(String),
    #[error("the mapper ran past its time limit of {0:?} for one batch")]
    OutOfTime(Duration),
    #[error("the mapper needs more than its memory limit of {}", size(*.0))]
    OutOfMemory(usize),
    #[error("the mapper ran out of stack, whose limit is {}: it recurses too deeply", size(*.0))]
    OutOfStack(usize),
    #[error("the mapper's cells for one batch are past the output limit of {}", size(*.0))]
    TooMuchOutput(usize),
    #[error("the mapper printed more than its log limit of {} for one batch", size(*.0))]
    TooMuchLog(usize),
    #[error("it is larger than the module size limit of {}", size(*.0))]
    ModuleTooLarge(usize),
    /// From [`Instance::map_thriftily`](crate::Instance::map_thriftily).
    #[error("the batch becomes too large to map at once")]
    BatchTooLarge,
    #[error("cancelled")]
    Cancelled,
}

fn size(bytes: usize) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}
