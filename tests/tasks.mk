# The tests of faults. Each folder's tasks.mk adds its own to `test-faults`, and its long form to `soak`.

.PHONY: test-faults lint-faults soak

target/failing-clock.so: tests/hosts/failing_clock.c | linker
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Werror -O1 -fPIC -shared $< -o $@

test-c test-python test-node test-php test-dotnet test-mruby test-apache: target/failing-clock.so

lint-faults:
	@$(NEED) package clang-format
	clang-format --style=file:bindings/c/.clang-format --dry-run --Werror tests/hosts/failing_clock.c

include $(wildcard tests/*/tasks.mk)
