use std::env;
use std::process::ExitCode;

/// It keeps freed buffers and asks for huge pages, so that batches and runs are not faulted in page by page.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let called_as = arguments.next().unwrap_or_default();
    let program = env::current_exe().map_or(called_as, Into::into);
    hbulk_cli::main(&[program], &Vec::from_iter(arguments)).into()
}
