//! What the command says about itself.

use std::process::Command;

use crate::support::Workdir;

#[test]
fn every_help_has_an_example_of_its_own_command() {
    let (dir, mut pending, mut seen) = (Workdir::new(), vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let help = dir.run(&format!("{command} --help")).ok().stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, rest)| rest);
        assert!(examples.contains(&format!("hbulk{command} ")), "hbulk{command} --help has no example");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        pending.extend(names.map(|name| format!("{command} {name}")));
        seen += 1;
    }
    assert!(seen > 15, "only {seen} commands were found");
}

#[test]
fn bash_completes_commands_and_options() {
    let script = Workdir::new().run("completions bash").ok().stdout;
    let completed = |words: &str| {
        let ask = format!("COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let call = "_hbulk hbulk \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[@]}\"";
        let dir = Workdir::new();
        dir.write("ask", format!("{script}\n{ask}\n{call}"));
        String::from_utf8(Command::new("bash").arg(dir.path("ask")).output().unwrap().stdout).unwrap()
    };
    assert_eq!(completed("hbulk pre"), "preview\n");
    assert_eq!(completed("hbulk import --max"), "--max-errors\n");
}
