# Other systems. From an x86-64 Debian machine, these compile for them and run what an emulator can.

.PHONY: test-native test-portable lint-platforms check-platforms test-platforms test-on-arm test-on-musl test-on-wine

# The tests of shared files again, in the form that macOS and Windows use. They are built already.
SHARED_FILE_TESTS := crash_tests damage default_file full_table golden growth histories leases metrics namespaces \
	outages::copy_file processes shared_file waiting::other_processes
# These find a deleted file through /proc. The test of a process that can't be seen has what happens without that.
PROC_TESTS := has_made_no_call_keeps_a_removed a_stopped_processs_counts_are_taken_over

test-portable: servers
	SLUICEGATE_TEST_PORTABLE=1 cargo test --locked --lib --test behaviour -- $(SHARED_FILE_TESTS:%=%::) $(PROC_TESTS:%=--skip %)
	tests/platforms/advice

# All of `make test` on macOS and Windows. Redis has no build for Windows.
test-native:
	@$(NEED) command cargo
	@$(if $(filter Linux Darwin,$(SYSTEM)),$(NEED) command cc build-essential && $(NEED) command redis-server redis-server)
	cargo test --locked -p sluicegate-core -p sluicegate-platforms -- $(if $(filter Linux Darwin,$(SYSTEM)),,--skip redis)
	cargo build --locked -p sluicegate-cli
	tests/platforms/command target/debug/sluicegate

WINDOWS := x86_64-pc-windows-gnu
OTHER_TARGETS := aarch64-unknown-linux-gnu x86_64-unknown-linux-musl aarch64-unknown-linux-musl \
	x86_64-apple-darwin aarch64-apple-darwin $(WINDOWS) aarch64-pc-windows-gnullvm
WITH_ZIG := PATH="$(CURDIR)/$(PACKAGING_TOOLS)/bin:$$PATH" CARGO_TARGET_DIR=target/platforms CARGO_PROFILE_DEV_OPT_LEVEL=0
PLATFORM_TESTS := target/debug/servers redis cargo-zigbuild test --locked -p sluicegate-platforms --target

# Microsoft's ABI is what Cargo builds for on Windows itself.
lint-platforms: linker
	@rustup --quiet target add $(OTHER_TARGETS) x86_64-pc-windows-msvc
	cargo clippy --locked -p sluicegate-os --target-dir target/platforms \
		$(OTHER_TARGETS:%=--target %) --target x86_64-pc-windows-msvc -- -D warnings

check-platforms: $(OTHER_TARGETS:%=check-for-%)

# For MinGW, napi looks for a library to link against. Clippy links nothing, so an empty one serves.
check-for-%: export LIBNODE_PATH := $(CURDIR)/target/platforms
check-for-%: linker $(PACKAGING_TOOLS)/installed
	rustup target add $*
	mkdir -p $(LIBNODE_PATH) && touch $(LIBNODE_PATH)/libnode.dll
	$(WITH_ZIG) $(if $(findstring musl,$*),RUSTFLAGS=-Ctarget-feature=-crt-static) cargo-zigbuild clippy --locked --target $* \
		$(patsubst crates/%,--package=%,$(wildcard crates/*)) -- -D warnings

test-platforms: test-on-arm test-on-musl test-on-wine

test-on-arm test-on-musl test-on-wine: servers $(PACKAGING_TOOLS)/installed

# An emulated program can't start another.
test-on-arm:
	@$(NEED) package qemu-user libc6-arm64-cross
	rustup target add aarch64-unknown-linux-gnu
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
		$(WITH_ZIG) $(PLATFORM_TESTS) aarch64-unknown-linux-gnu --test portable

test-on-musl:
	rustup target add x86_64-unknown-linux-musl
	$(WITH_ZIG) $(PLATFORM_TESTS) x86_64-unknown-linux-musl

test-on-wine: target/platforms/wine-libraries/bcryptprimitives.dll
	@$(NEED) package wine wine64
	rustup target add $(WINDOWS)
	$(WITH_ZIG) tests/platforms/under-wine $(PLATFORM_TESTS) $(WINDOWS)
	$(WITH_ZIG) cargo-zigbuild build --locked -p sluicegate-cli --target $(WINDOWS)
	tests/platforms/under-wine tests/platforms/command wine target/platforms/$(WINDOWS)/debug/sluicegate.exe

target/platforms/wine-libraries/bcryptprimitives.dll: tests/platforms/process_prng.c | $(PACKAGING_TOOLS)/installed
	mkdir -p $(@D)
	$(PACKAGING_TOOLS)/bin/python -m ziglang cc -target x86_64-windows-gnu -shared $< -ladvapi32 -o $@
