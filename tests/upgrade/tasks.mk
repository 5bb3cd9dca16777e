# A rolling upgrade from the last release, which is built from this repository's history.

.PHONY: soak-upgrade

RELEASED := 90456bf297663b5dc9c9a1a2a03f8695d03b6d8b
RELEASED_TREE := target/released-$(RELEASED)

soak: soak-upgrade

$(RELEASED_TREE)/Cargo.toml:
	mkdir -p $(@D)
	git archive $(RELEASED) | tar -x -C $(@D)

soak-upgrade: servers $(RELEASED_TREE)/Cargo.toml
	install -D -C -m 644 tests/upgrade/worker.rs $(RELEASED_TREE)/crates/sluicegate/examples/upgrade_worker.rs
	cargo build --locked --manifest-path $(RELEASED_TREE)/Cargo.toml --target-dir $(RELEASED_TREE)/target \
		-p sluicegate --example upgrade_worker
	cargo build --locked -p sluicegate-tests --example upgrade_worker
	RELEASED_WORKER=$(CURDIR)/$(RELEASED_TREE)/target/debug/examples/upgrade_worker \
		NEW_WORKER=$(CURDIR)/target/debug/examples/upgrade_worker cargo test --locked --test upgrade -- --nocapture
