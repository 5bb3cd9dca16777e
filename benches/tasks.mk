# `make bench` runs every part, `ONLY=node` one, and `CASE=redis` with it only shows some of that part's cases.

BENCH_PARTS := rust server pauses copy overrides metrics waiters python node php dotnet apache replay serve
BENCH_CHOSEN := $(or $(shell echo '$(ONLY)' | tr 'A-Z,' 'a-z ' | sed 's/\.net/dotnet/'),$(BENCH_PARTS))
BENCH_UNKNOWN := $(filter-out $(BENCH_PARTS),$(BENCH_CHOSEN))
BENCH_PYTHON := benches/driver benches/python benches/php benches/replay benches/serve benches/tests
PYTHON_PEERS := .tools/python-peers

.PHONY: bench test-benches lint-benches $(BENCH_PARTS:%=prepare-bench-%)

# Everything is built first, and the parts run one after the other, so that nothing disturbs their timing.
bench:
	@$(if $(BENCH_UNKNOWN),$(error ONLY= takes some of: $(BENCH_PARTS). There is no part $(BENCH_UNKNOWN)))
	@$(NEED) command python3 python3
	@$(MAKE) servers $(BENCH_CHOSEN:%=prepare-bench-%)
	@for part in $(BENCH_CHOSEN); do \
		PYTHONPATH=benches target/debug/servers redis python3 -m driver $$part --case '$(CASE)'; \
	done

prepare-bench-rust prepare-bench-server prepare-bench-pauses prepare-bench-copy prepare-bench-overrides prepare-bench-metrics: prepare-bench-%: linker
	cargo build --release --locked -p sluicegate-benches --bin bench-$(subst rust,worker,$*)

prepare-bench-python prepare-bench-waiters: build-python $(PYTHON_PEERS)/installed

prepare-bench-node: build-node benches/node/node_modules/.package-lock.json

prepare-bench-php: build-php php-web-server
	@$(NEED) package php-apcu php-redis php-symfony-cache php-symfony-lock php-symfony-rate-limiter

prepare-bench-dotnet: build-dotnet

prepare-bench-apache: build-apache
	@$(NEED) command apache2 apache2-bin
	@$(NEED) command wrk wrk

prepare-bench-replay: linker
	@$(NEED) command /usr/bin/time time
	cargo build --release --locked -p sluicegate-cli

prepare-bench-serve: linker
	@$(NEED) command h2load nghttp2-client
	@$(NEED) command nginx nginx-light
	cargo build --release --locked -p sluicegate-cli

test-benches: build-python servers $(PYTHON_TOOLS)/installed
	PYTHONPATH=benches target/debug/servers redis $(PYTHON_TOOLS)/bin/pytest -q benches/tests

lint-benches: build-python $(PYTHON_TOOLS)/installed $(PYTHON_PEERS)/installed
	$(PYTHON_TOOLS)/bin/ruff check $(BENCH_PYTHON)
	$(PYTHON_TOOLS)/bin/ruff format --check $(BENCH_PYTHON)
	MYPYPATH=bindings/python/src $(PYTHON_TOOLS)/bin/mypy --python-executable $(PYTHON_PEERS)/bin/python --follow-imports silent \
		benches/driver benches/python/worker.py benches/python/waiters.py benches/php/fpm.py benches/serve

$(PYTHON_PEERS)/installed: benches/python/requirements.txt
	$(call install_python_packages,Python's other limiters)

benches/node/node_modules/.package-lock.json: benches/node/package-lock.json
	@$(NEED) command npm npm
	@echo "Installing Node's other limiters into benches/node/node_modules" >&2
	npm ci --prefix benches/node --ignore-scripts --no-audit --no-fund --legacy-peer-deps
