//! Makes calls until its input ends. It is built against each release, so it uses only what the manual shows.
//!
//! Its arguments are a store's URL and a limiter's name and rules. It prints an empty line after its first round of keys.
//! At its end it prints how many calls each key was granted, and then each different error.

use std::collections::BTreeSet;
use std::io::Read;

use sluicegate::{Limiter, Store};

const KEYS: usize = 50;

fn main() {
    let [url, name, rules] = [1, 2, 3].map(|at| std::env::args().nth(at).expect("three arguments"));
    let input = std::thread::spawn(|| std::io::stdin().read_to_end(&mut Vec::new()));
    let (mut granted, mut errors) = ([0_u64; KEYS], BTreeSet::new());
    let limiter = Store::open(&url).and_then(|store| Limiter::new(&name, &rules, &store));
    for round in (0..).take_while(|&round| round == 0 || !input.is_finished()) {
        for (key, count) in granted.iter_mut().enumerate() {
            match limiter.clone().and_then(|limiter| limiter.consume(key.to_string(), 1)) {
                Ok(decision) => *count += u64::from(decision.allowed()),
                Err(error) => drop(errors.insert(error.to_string())),
            }
        }
        if round == 0 {
            println!();
        }
    }
    println!("{}", granted.map(|count| count.to_string()).join(" "));
    errors.iter().for_each(|error| println!("{error}"));
}
