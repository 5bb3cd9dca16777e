//! Where a shared file's parts are, which follows from its size alone.

use std::fs::File;
use std::os::unix::fs::FileExt;

use siphasher::sip::SipHasher13;
use sluicegate::Limiter;
use tempfile::TempDir;

use super::{rows, sample, word};
use crate::stores::{EXACT, open};

const SEED: [u64; 2] = [1, 2];
const JOURNAL: u64 = 1024;

/// An empty table, as docs/formats.md describes it.
fn write_empty(file: &File, size: u64, shards: u64) {
    let start = [word(b"SLUICEGT"), 1, size, SEED[0], SEED[1]];
    let checksum = SipHasher13::new().hash(bytemuck::cast_slice(&start));
    let latches = [0, 0, 0, word(b"sg-shard"), 0, 0, 0, 0].repeat(shards as usize);
    let words = [&start[..], &[checksum, word(b"ready..."), 0], &latches].concat();
    file.write_all_at(bytemuck::cast_slice(&words), 0).unwrap();
    file.set_len(size).unwrap();
}

fn key_in_shard(shard: u64, shards: u64) -> String {
    let hasher = SipHasher13::new_with_keys(SEED[0] ^ SipHasher13::new().hash(b"eight..."), SEED[1]);
    let is_there = |key: &String| ((hasher.hash(key.as_bytes()) >> 32) * shards) >> 32 == shard;
    (10_000_000..).map(|number: u64| number.to_string()).find(is_there).unwrap()
}

#[test]
fn each_size_has_the_layout_that_it_had_in_version_1() {
    for row in rows(&sample("shared-layouts-1.txt")) {
        let numbers: Vec<u64> = row.split(' ').map(|number| number.parse().unwrap()).collect();
        let [size, shards, stride, heap] = numbers[..] else { panic!("{row}") };
        // Opening a file takes all of its blocks. A unit test has the larger sizes.
        if size > 32 << 20 {
            continue;
        }
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("limits");
        let file = File::create_new(&path).unwrap();
        write_empty(&file, size, shards);

        let store = open(&format!("shared://{}?{EXACT}", path.display()));
        let key = key_in_shard(shards - 1, shards);
        assert!(Limiter::new("eight...", "5/hour", &store).unwrap().consume(&key, 1).unwrap().allowed());

        let read = |at: u64| {
            let mut words = [0_u64; 8];
            let last_shard = 8 + shards * 8 + (shards - 1) * stride;
            file.read_exact_at(bytemuck::cast_slice_mut(&mut words), (last_shard + at) * 8).unwrap();
            words
        };
        let [_, _, name, _, _, stored_key, ..] = read(heap);
        assert_eq!([name, stored_key], [word(b"eight..."), word(key.as_bytes())], "{row}");
        // A journal's entries stay where they were written.
        assert!(read(stride - JOURNAL - 8) == [0; 8] && read(stride - JOURNAL)[..4] != [0; 4], "{row}");
    }
}
