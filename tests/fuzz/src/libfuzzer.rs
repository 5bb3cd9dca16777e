//! Hands libFuzzer's inputs to the target that `FUZZ_TARGET` names.

#![no_main]
