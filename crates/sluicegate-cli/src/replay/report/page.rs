//! The report as one page, which needs no script and no other file.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::{Report, Table, chart, hardest_hit, title};
use crate::failure::Failure;
use crate::replay::input::Input;
use crate::replay::timeline::MAX_BARS;

const DOCTYPE: &str = "<!doctype html>";
const HEAD: &str = concat!(
    r#"<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Sluicegate replay</title>
<style>
"#,
    include_str!("page.css"),
    "</style>\n<h1>Sluicegate replay</h1>"
);

/// A place where the page destroys no log.
pub struct PageFile<'a>(&'a Path);

impl<'a> PageFile<'a> {
    pub fn new(path: &'a Path, inputs: &[Input]) -> Result<Self, Failure> {
        let page = Self(path);
        match fs::metadata(path) {
            Ok(file) if inputs.iter().any(|input| input.is(&file)) => {
                Err(page.failure("it is one of the logs; give --html another name"))
            }
            // As after `--html *.log`, which takes the first log for the page.
            Ok(file) if file.is_file() && file.len() > 0 && !is_page(path) => {
                Err(page.failure("it exists, and is not a page; give --html a name that ends in .html"))
            }
            Err(_) if !path.with_file_name(".").is_dir() => Err(page.failure("its folder doesn't exist")),
            _ => Ok(page),
        }
    }

    pub fn write(&self, report: &Report) -> Result<(), Failure> {
        fs::write(self.0, html(report)).map_err(|error| self.failure(&error.to_string()))
    }

    fn failure(&self, cause: &str) -> Failure {
        Failure::Other(format!("can't write the page to {}: {cause}", self.0.display()))
    }
}

fn is_page(path: &Path) -> bool {
    let mut start = [0; DOCTYPE.len()];
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"))
        || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == DOCTYPE.as_bytes()
}

fn html(report: &Report) -> String {
    let mut parts = vec![DOCTYPE.to_owned(), HEAD.to_owned()];
    parts.extend(report.summary().iter().map(|line| element("p", "", line)));
    parts.extend(report.comparison().map(table));
    if let Some((lead, limits)) = report.suggestions() {
        parts.extend([element("h2", "", &lead), table(limits)]);
    }
    for trial in &report.trials {
        parts.extend([
            element("h2", "", &title(trial)),
            chart::figure(&report.timeline, &trial.refused_by_bar),
        ]);
        parts.extend(hardest_hit(trial).map(table));
    }
    if report.trials.is_empty() {
        parts.extend([element("h2", "", "With no limit"), chart::figure(&report.timeline, &[0; MAX_BARS])]);
    }
    parts.join("\n") + "\n</html>\n"
}

fn table<const N: usize>(Table { headings, rows }: Table<N>) -> String {
    let row = |tag: &str, cells: [&str; N]| {
        let cell = |(text, heading): (&str, &str)| {
            element(tag, if heading.starts_with('>') { r#" class="number""# } else { "" }, text)
        };
        format!("<tr>{}</tr>\n", cells.into_iter().zip(headings).map(cell).collect::<String>())
    };
    let body: String = rows.iter().map(|cells| row("td", cells.each_ref().map(String::as_str))).collect();
    format!("<table>\n{}{body}</table>", row("th", headings.map(|heading| heading.trim_start_matches('>'))))
}

/// The only way by which text gets onto the page.
fn element(tag: &str, attributes: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    format!("<{tag}{attributes}>{text}</{tag}>")
}
