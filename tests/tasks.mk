# The tests of faults. Most are among each language's own; `make soak` runs their long forms.

.PHONY: lint-hosts soak soak-rust soak-crashes

target/failing-clock.so: tests/hosts/failing_clock.c | linker
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Werror -O1 -fPIC -shared $< -o $@

test-c test-python test-node test-php test-dotnet test-mruby test-apache: target/failing-clock.so

soak: soak-rust soak-crashes

# The burst runs alone. Its process has gigabytes, so another test's fork could stall the proxy in it for a whole time-out.
soak-rust: servers
	SOAK=1 cargo test --locked --no-fail-fast --test behaviour --test allocation \
		--test seeded --lib -- --nocapture floods:: histories:: outages:: parts:: processes:: growth:: damage:: default_file:: flat damaged every_target \
		--skip a_burst_that_takes
	SOAK=1 cargo test --locked --test behaviour -- a_burst_that_takes

soak-crashes: $(LANGUAGES:%=build-%)
	SOAK=1 cargo test --locked --test languages -- --nocapture crashes::

lint-hosts:
	@$(NEED) package clang-format
	clang-format --style=file:bindings/c/.clang-format --dry-run --Werror tests/*/*.c

include $(wildcard tests/*/tasks.mk)
