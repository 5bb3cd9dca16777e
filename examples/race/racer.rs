//! One racer for a shared limit: racer STORE_URL NAME RULES KEY TRIES

use std::time::Instant;

use sluicegate::{Limiter, Store};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, name, rules, key, tries] = &arguments[..] else {
        return Err("usage: racer STORE_URL NAME RULES KEY TRIES".into());
    };
    let limiter = Limiter::new(name, rules, &Store::open(url)?)?;

    println!("ready");
    std::io::stdin().read_line(&mut String::new())?;

    let (start, mut granted) = (Instant::now(), 0);
    for _ in 0..tries.parse::<u64>()? {
        granted += u64::from(limiter.consume(key, 1)?.allowed());
    }
    println!("{tries} {granted} {:.6}", start.elapsed().as_secs_f64());
    Ok(())
}
