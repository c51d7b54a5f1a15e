use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let called_as = arguments.next().unwrap_or_default();
    let program = env::current_exe().map_or(called_as, Into::into);
    hbulk_cli::main(&[program], &Vec::from_iter(arguments)).into()
}
