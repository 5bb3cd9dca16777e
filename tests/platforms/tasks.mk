# From an x86-64 Debian machine: compile for other systems, and run what an emulator can.

.PHONY: check-platforms test-platforms test-on-arm test-on-musl test-on-wine

OTHER_TARGETS := aarch64-unknown-linux-gnu x86_64-unknown-linux-musl aarch64-unknown-linux-musl \
	x86_64-apple-darwin aarch64-apple-darwin x86_64-pc-windows-gnu
WITH_ZIG := PATH="$(CURDIR)/$(PACKAGING_TOOLS)/bin:$$PATH" CARGO_TARGET_DIR=target/platforms CARGO_PROFILE_DEV_OPT_LEVEL=0
PORTABLE_TESTS := $(WITH_ZIG) target/debug/servers redis cargo-zigbuild test --locked -p sluicegate-platforms --target

check-platforms: $(OTHER_TARGETS:%=check-for-%)

# For MinGW, napi looks for a library to link against. Clippy links nothing, so an empty one serves.
check-for-x86_64-pc-windows-gnu: export LIBNODE_PATH := $(CURDIR)/target/platforms
check-for-x86_64-pc-windows-gnu: target/platforms/libnode.dll

target/platforms/libnode.dll:
	mkdir -p $(@D) && touch $@

check-for-%: linker $(PACKAGING_TOOLS)/installed
	rustup target add $*
	$(WITH_ZIG) $(if $(findstring musl,$*),RUSTFLAGS=-Ctarget-feature=-crt-static) cargo-zigbuild clippy --locked --target $* \
		$(patsubst crates/%,--package=%,$(wildcard crates/*)) -- -D warnings

test-platforms: test-on-arm test-on-musl test-on-wine

test-on-arm test-on-musl test-on-wine: servers $(PACKAGING_TOOLS)/installed

test-on-arm:
	@$(NEED) package qemu-user libc6-arm64-cross
	rustup target add aarch64-unknown-linux-gnu
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
		$(PORTABLE_TESTS) aarch64-unknown-linux-gnu

test-on-musl:
	rustup target add x86_64-unknown-linux-musl
	$(PORTABLE_TESTS) x86_64-unknown-linux-musl

# Wine's folder links to /, so it stays out of the checkout, which tools walk.
test-on-wine:
	@$(NEED) package wine wine64
	rustup target add x86_64-pc-windows-gnu
	mkdir -p target/platforms/wine-libraries
	$(PACKAGING_TOOLS)/bin/python -m ziglang cc -target x86_64-windows-gnu -shared tests/platforms/process_prng.c \
		-ladvapi32 -o target/platforms/wine-libraries/bcryptprimitives.dll
	export WINEPREFIX="$$(mktemp -d)"; trap 'wineserver --wait; rm -r "$$WINEPREFIX"' EXIT; \
	WINEPATH=$(CURDIR)/target/platforms/wine-libraries WINEDEBUG=-all \
		WINEDLLOVERRIDES='mscoree,mshtml=' CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine \
		$(PORTABLE_TESTS) x86_64-pc-windows-gnu
