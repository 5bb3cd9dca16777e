# Each target installs what it lacks. A language's own targets are in bindings/LANG/tasks.mk.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
MAKEFLAGS += --no-print-directory
SYSTEM := $(shell uname -s)
ifeq ($(SYSTEM),Darwin)
# The recipes and scripts use GNU's options.
export PATH := $(shell brew --prefix 2>/dev/null | sed 's|.*|&/opt/coreutils/libexec/gnubin:&/opt/findutils/libexec/gnubin:|')$(PATH)
endif
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Tests of the default store must not read or write the records that are saved for this user.
export XDG_STATE_HOME := $(CURDIR)/target/state
# Nor may they fill this user's metrics with their names.
export SLUICEGATE_METRICS := $(CURDIR)/target/metrics

NEED := scripts/need
HTTP_CASES := python3 tests/http/check.py
LANGUAGES := c python node php dotnet mruby apache
SLOW_TESTS := crash_tests damage default_file floods full_table growth histories namespaces outages processes remote waiting

.PHONY: demo example-one-quota example-openai command library linker servers http-cases build-rust build-rust-tests
.PHONY: check test test-rust test-languages lint lint-layers lint-rust lint-lua lint-shell lint-http
.PHONY: docs lint-docs

demo:
	@$(NEED) shell
	@examples/race/demo

ifeq ($(SYSTEM),Linux)
# The first four need no debug build of the Rust, which CI compiles meanwhile.
test: test-c test-node test-dotnet test-mruby $(LANGUAGES:%=test-%) test-rust test-portable test-languages test-serve test-surface test-benches
else
test: test-native
	@echo "These were the tests of what differs between systems. The others need Debian: use a container, or WSL on Windows."
endif

# The tests that it leaves out are slow: they wait for servers to fail, fill tables or step through a process.
check: lint-layers linker
	cargo fmt --all --check
	cargo clippy --locked -- -D warnings
	cargo test --locked --lib --test behaviour -- $(SLOW_TESTS:%=--skip %::)

lint: lint-layers lint-rust lint-lua lint-shell lint-http lint-hosts lint-surface lint-benches lint-packaging lint-platforms lint-docs $(LANGUAGES:%=lint-%)

linker:
	@$(NEED) command cc build-essential

# target/release/libsluicegate.so and .a, which the bindings on the C ABI use.
library: linker
	cargo build --release --locked -p sluicegate-ffi

build-rust: linker
	cargo build --release --locked -p sluicegate-racer

# target/debug/servers, which starts Redis and Memcached for any language's tests.
servers: linker
	@$(NEED) command redis-server redis-server
	@$(NEED) command memcached memcached
	@$(NEED) command openssl openssl
	cargo build --locked -p sluicegate-servers

# target/debug/sluicegate, for other languages' tests. It is built as its own tests build it, so that it is compiled only once.
command: linker
	cargo test --locked --no-run --test command

# Compiles what test-rust runs.
build-rust-tests: linker
	cargo test --locked --no-run

test-rust: http-cases
	@$(NEED) package nutcracker lua5.4 prometheus curl
	cargo test --locked --no-fail-fast
	$(HTTP_CASES) --no-proxy-setting target/debug/examples/http_cases

# What it takes to run tests/http on an adapter's server.
http-cases: servers
	@$(NEED) command python3 python3

# Races between languages, the manual's examples, servers that share a quota, and clients that share a provider's.
test-languages: servers build-rust $(LANGUAGES:%=build-%)
	@$(NEED) package php-guzzlehttp-guzzle
	cargo test --locked --test languages
	SLUICEGATE_STORE= python3 examples/one-quota/demo.py
	target/debug/servers redis sh -c 'SLUICEGATE_STORE=$$SERVER_URL?timeout=30s python3 examples/one-quota/demo.py'
	SLUICEGATE_STORE= python3 examples/openai/demo.py --period 20

lint-rust: linker
	@cargo clippy --version >/dev/null && cargo fmt --version >/dev/null || rustup component add clippy rustfmt
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps -p sluicegate -p sluicegate-tower --all-features

lint-lua:
	@$(NEED) command luacheck lua-check
	luacheck --quiet crates/sluicegate/src/store/remote/redis/script
	luacheck --quiet --std lua54 tests/servers/src

lint-shell:
	@$(NEED) command shellcheck shellcheck
	grep -rlZ '^#!/usr/bin/env bash' .ci scripts examples tests/platforms $(wildcard bindings/*/run) | xargs -0 shellcheck

-include $(LANGUAGES:%=bindings/%/tasks.mk)
include benches/tasks.mk packaging/tasks.mk tests/tasks.mk crates/sluicegate-cli/tests/serve/tasks.mk

lint-http: $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/bin/ruff check tests/http
	$(PYTHON_TOOLS)/bin/ruff format --check tests/http

lint-layers: $(PYTHON_TOOLS)/installed
	scripts/check-layers
	$(PYTHON_TOOLS)/bin/ruff check scripts/check-layers
	$(PYTHON_TOOLS)/bin/ruff format --check scripts/check-layers
	$(PYTHON_TOOLS)/bin/mypy scripts/check-layers

DOCS_TOOLS := .tools/docs

$(DOCS_TOOLS)/installed: scripts/site/requirements.txt
	$(call install_python_packages,MkDocs)

# The manual as a site. A broken link or anchor fails the build, as does a page that docs/README.md doesn't list.
docs: $(DOCS_TOOLS)/installed
	$(DOCS_TOOLS)/bin/mkdocs build --config-file scripts/site/mkdocs.yml
	@echo "To read it, run: python3 -m http.server --bind 127.0.0.1 --directory target/site"

lint-docs: docs $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/bin/ruff check scripts/site
	$(PYTHON_TOOLS)/bin/ruff format --check scripts/site

example-one-quota: build-php build-node build-python build-dotnet node_modules/.package-lock.json $(PYTHON_TOOLS)/installed
	python3 examples/one-quota/demo.py

example-openai: build-node build-python node_modules/.package-lock.json $(PYTHON_TOOLS)/installed
	python3 examples/openai/demo.py
