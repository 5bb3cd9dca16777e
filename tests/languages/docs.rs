//! The manual: each example is a whole program that runs, and each link leads to a file.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use sluicegate::{Limiter, Store};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{output_of, root};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = WalkDir::new(root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let pages = docs.chain([root().join("README.md")]).filter(|path| path.extension() == Some("md".as_ref()));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The code of every block that is fenced as `language`. There is at least one.
fn blocks(language: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    for (_, text) in pages() {
        let mut events = Parser::new(&text);
        while let Some(event) = events.next() {
            if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language.into()))) {
                let code =
                    |event| if let Event::Text(text) = event { Some(text.into_string()) } else { None };
                blocks.push(events.by_ref().map_while(code).collect());
            }
        }
    }
    assert!(!blocks.is_empty(), "the manual has no {language} block");
    blocks
}

fn run_examples(fence: &str, binding: &str, file: &str) {
    for code in blocks(fence) {
        println!("{code}");
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join(file), code).unwrap();
        if binding == "php" {
            // The runner has loaded all that Composer's would.
            fs::create_dir(folder.path().join("vendor")).unwrap();
            fs::write(folder.path().join("vendor/autoload.php"), "").unwrap();
        }
        let store = format!("shared://{}/limits?size=1MB", folder.path().display());
        let mut run = Command::new(root().join("bindings").join(binding).join("run"));
        output_of(run.arg(folder.path().join(file)).current_dir(&folder).env("SLUICEGATE_STORE", store));
    }
}

#[test]
fn the_c_examples_run() {
    run_examples("c", "c", "example.c");
}

#[test]
fn the_python_examples_run() {
    run_examples("python", "python", "example.py");
}

#[test]
fn the_node_examples_run() {
    run_examples("js", "node", "example.mjs");
}

#[test]
fn the_php_examples_run() {
    run_examples("php", "php", "example.php");
}

#[test]
fn the_dotnet_examples_run() {
    run_examples("csharp", "dotnet", "example.cs");
}

#[test]
fn the_mruby_examples_run() {
    run_examples("ruby", "mruby", "example.rb");
}

#[test]
fn the_rule_examples_are_valid() {
    let store = Store::open("memory://").unwrap();
    for line in blocks("rules").concat().lines() {
        // A comment follows two spaces.
        Limiter::new("example", line.split("  ").next().unwrap(), &store).expect(line);
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in pages() {
        for event in Parser::new(&text) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.starts_with("https://")
            {
                let target = path.parent().unwrap().join(dest_url.split('#').next().unwrap());
                assert!(target.exists(), "{path:?} links to {dest_url}");
            }
        }
    }
}
