//! What must hold for any input to each parser. A target panics if it doesn't.

mod file;
mod forwarded;
mod logs;
mod records;
mod replies;
mod rules;
mod serve;
mod urls;

/// The command's own modules, since it is no library.
#[allow(dead_code, unused_imports)]
#[path = "../../../crates/sluicegate-cli/src/replay"]
mod replay {
    pub mod addresses;
    pub mod format;
    pub mod lines;
}

use fastrand::Rng;

pub use self::records::{NOW, RULES};

/// Checks one input.
pub type Target = fn(&[u8]);

/// Each has its first inputs in `inputs/NAME`.
pub const TARGETS: [(&str, Target); 10] = [
    ("file", file::check),
    ("forwarded", forwarded::check),
    ("limits", serve::check_limits),
    ("logs", logs::check),
    ("memcached", replies::check_memcached),
    ("paths", serve::check_paths),
    ("records", records::check),
    ("redis", replies::check_redis),
    ("rules", rules::check),
    ("urls", urls::check),
];

/// A target's first inputs.
pub fn inputs(name: &str) -> Vec<Vec<u8>> {
    let folder = std::fs::read_dir(format!("{}/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).expect(name);
    let mut inputs: Vec<_> = folder.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    inputs.sort();
    inputs
}

/// One of the inputs with a few changes, for a run without libFuzzer.
pub fn mutated(inputs: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = rng.choice(inputs).unwrap().clone();
    for _ in 0..rng.u8(1..4) {
        let (other, at) = (rng.choice(inputs).unwrap(), rng.usize(..=bytes.len()));
        let part = &other[rng.usize(..other.len())..];
        let part = &part[..part.len().min(rng.usize(1..=16))];
        let (new, replaced) = match rng.u8(..8) {
            0 => (Vec::new(), part.len()),
            1 => (part.to_vec(), 0),
            2 => (part.to_vec(), part.len()),
            3 => (vec![*rng.choice(b"\0\xff9").unwrap(); part.len()], part.len()),
            _ => (vec![rng.u8(..)], 1),
        };
        bytes.splice(at..bytes.len().min(at + replaced), new);
    }
    bytes
}

/// A message goes into logs and headers, whatever it quotes.
fn assert_one_line(error: &impl std::error::Error) {
    let message = error.to_string();
    assert!(message.len() < 8000 && !message.contains(char::is_control), "{message:?}");
}
