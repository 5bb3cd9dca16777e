# Coverage-guided fuzzing. `make test` runs the same targets without libFuzzer.

.PHONY: fuzz

FUZZ_SECONDS ?= 60
FUZZ_TARGETS := $(or $(ONLY),$(notdir $(wildcard tests/fuzz/inputs/*)))
FUZZ_OUTPUT := target/fuzz
# Sanitizers need a nightly compiler. The debug assertions make an overflow a failure.
CARGO_FUZZ := CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo fuzz run --fuzz-dir tests/fuzz \
	--target-dir $(FUZZ_OUTPUT) --features libfuzzer --sanitizer none --debug-assertions --codegen-units 16 libfuzzer

.tools/bin/cargo-fuzz: | linker
	CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
		cargo install cargo-fuzz --version 0.13.2 --locked --root .tools

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

# libFuzzer adds to the first folder. To keep a failing input as a test, move it to the second.
fuzz-%: tests/fuzz/inputs/% .tools/bin/cargo-fuzz
	@$(NEED) command c++ g++
	@mkdir -p $(FUZZ_OUTPUT)/corpus/$* $(FUZZ_OUTPUT)/failures
	FUZZ_TARGET=$* $(CARGO_FUZZ) $(FUZZ_OUTPUT)/corpus/$* $< -- -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-max_len=4096 -print_final_stats=1 -artifact_prefix=$(FUZZ_OUTPUT)/failures/$*-
