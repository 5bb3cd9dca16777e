//! Help, completions, and the manual's examples.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::process::{PROGRAM, Place, Ran};

const MANUAL: &str = include_str!("../../../../docs/reference/cli.md");

/// The text of every page at or below `path`.
fn pages(path: &Path) -> Vec<String> {
    if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| pages(&entry.unwrap().path())).collect()
    } else if path.extension() == Some("md".as_ref()) {
        vec![fs::read_to_string(path).unwrap()]
    } else {
        Vec::new()
    }
}

fn commands(place: &Place) -> Vec<String> {
    let help = place.run("--help").ending(0);
    let lines =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    lines
        .map(|line| line.split_whitespace().next().unwrap().to_owned())
        .filter(|name| name != "help")
        .collect()
}

#[test]
fn every_command_has_help_completions_and_a_place_in_the_manual() {
    let place = Place::shared("1MB");
    let scripts = ["bash", "ZSH", "fish"].map(|shell| place.run(&format!("completions {shell}")).ending(0));
    assert!(commands(&place).len() > 10);
    for command in commands(&place) {
        assert!(
            place
                .run(&format!("{command} --help"))
                .ending(0)
                .contains(&format!("Usage: sluicegate {command}"))
        );
        assert!(
            scripts.iter().all(|script| script.contains(&command)) && MANUAL.contains(&format!("`{command}")),
            "{command}"
        );
    }
    let complete =
        "COMP_WORDS=(sluicegate ins); COMP_CWORD=1; _sluicegate sluicegate ins sluicegate; echo $COMPREPLY";
    let bash = Command::new("bash").args(["-c", &format!("{}\n{complete}", scripts[0])]).output().unwrap();
    assert_eq!(Ran::from(bash).ending(0), "inspect\n");
}

#[test]
fn the_manuals_examples_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = [pages(&root.join("README.md")), pages(&root.join("docs"))].concat();
    let starts = pages.iter().flat_map(|page| page.split("```bash\n").skip(1));
    let blocks: Vec<_> = starts.map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        println!("{block}");
        let (place, folder) = (Place::shared("1MB"), Path::new(PROGRAM).parent().unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-euc", block]).current_dir(&place.folder).env("SLUICEGATE_STORE", &place.url);
        bash.env("SLUICEGATE_METRICS", place.folder.path().join("metrics"));
        Ran::from(bash.env("PATH", format!("{}:/usr/bin:/bin", folder.display())).output().unwrap())
            .ending(0);
    }
}
