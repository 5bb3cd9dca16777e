# Each target installs what it lacks. A language's own targets are in bindings/LANG/tasks.mk.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
MAKEFLAGS += --no-print-directory
export PATH := $(CURDIR)/.tools/bin:$(PATH)

NEED := scripts/need
LANGUAGES := c python node php dotnet

.PHONY: library

# target/release/libsluicegate.so and .a, which C, PHP and .NET use.
library:
	@$(NEED) command cc build-essential
	cargo build --release --locked -p sluicegate-ffi

-include $(LANGUAGES:%=bindings/%/tasks.mk)
