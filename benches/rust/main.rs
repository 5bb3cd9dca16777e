//! Sluicegate beside its Rust peers. `docs/performance.md` has the method.
//!
//! With arguments, it runs only the parts that they name.

mod footprint;
mod local;
mod remote;
mod timing;

fn main() {
    let parts: [(&str, fn()); 3] =
        [("local", local::report), ("footprint", footprint::report), ("remote", remote::report)];
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    for name in &wanted {
        assert!(
            parts.iter().any(|part| part.0 == name),
            "{name} is not one of {:?}",
            parts.map(|part| part.0)
        );
    }
    for (name, report) in parts {
        if wanted.is_empty() || wanted.iter().any(|other| other == name) {
            report();
            println!();
        }
    }
}

/// `count` different keys of 16 bytes.
fn keys(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("user:{number:011}")).collect()
}
