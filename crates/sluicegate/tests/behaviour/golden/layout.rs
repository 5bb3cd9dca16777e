//! Where a shared file's parts were in version 1, which followed from its size alone.

use std::fs::File;
use std::os::unix::fs::FileExt;

use siphasher::sip::SipHasher13;
use sluicegate::{Limiter, Reason};
use tempfile::TempDir;

use super::{rows, sample, word};
use crate::random::START;
use crate::stores::{EXACT, open};

#[test]
fn a_record_in_the_last_shard_of_each_size_of_version_1_is_found() {
    for row in rows(&sample("shared-layouts-1.txt")) {
        let numbers: Vec<u64> = row.split(' ').map(|number| number.parse().unwrap()).collect();
        let [size, shards, stride, heap] = numbers[..] else { panic!("{row}") };
        // The whole file is read. A unit test has the larger sizes.
        if size > 100 << 20 {
            continue;
        }
        let folder = TempDir::new().unwrap();
        let file = File::create_new(folder.path().join("limits")).unwrap();
        let write = |words: &[u64], at: u64| file.write_all_at(bytemuck::cast_slice(words), at * 8).unwrap();
        let start = [word(b"SLUICEGT"), 1, size, 1, 2];
        let checksum = SipHasher13::new().hash(bytemuck::cast_slice(&start));
        let latches = [0, 0, 0, word(b"sg-shard"), 0, 0, 0, 0].repeat(shards as usize);
        write(&[&start[..], &[checksum, word(b"ready..."), 0], &latches].concat(), 0);
        // A name, and a record that is only a block.
        let name = [1 << 32 | 1 << 30 | 8 << 21 | 3 << 4, 0, word(b"eight...")];
        let record = [heap << 32 | 8 << 21 | 4 << 4, 0, word(b"the key."), (START + 1) << 8 | 1];
        let last_shard = 8 + shards * 8 + (shards - 1) * stride;
        write(&[0, 2, 1, 7, 7], last_shard);
        write(&[&name[..], &record].concat(), last_shard + heap);
        file.set_len(size).unwrap();

        let store = open(&format!("shared://{}/limits?{EXACT}", folder.path().display()));
        store.set_time(START).unwrap();
        let decision = Limiter::new("eight...", "5/hour", &store).unwrap().consume("the key.", 1).unwrap();
        assert_eq!(decision.reason(), Reason::Blocked, "{row}");
    }
}
