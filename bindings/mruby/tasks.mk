.PHONY: build-mruby test-mruby soak-mruby lint-mruby need-mruby

MRUBY_GEM := $(wildcard bindings/mruby/src/*.c) bindings/mruby/host/interpreter.c
MRUBY_HEADERS := $(wildcard bindings/mruby/*/*.h)
MRUBY_CODE := $(wildcard bindings/mruby/*/*.c)
MRUBY_LIB := bindings/mruby/mrblib/sluicegate.rb $(wildcard bindings/mruby/mrblib/sluicegate/*.rb)
MRUBY_TESTS := $(addprefix bindings/mruby/tests/,check.rb server.rb) $(wildcard bindings/mruby/tests/*_test.rb)
# The defines are those of Debian's build, whose structs depend on them. Every method is given `self`.
MRUBY_FLAGS := -std=c11 -D_XOPEN_SOURCE=700 -DMRB_USE_RATIONAL -DMRB_USE_COMPLEX -Iinclude \
	-Wall -Wextra -Wpedantic -Wconversion -Werror -Wno-unused-parameter

need-mruby:
	@$(NEED) package build-essential mruby libmruby-dev

target/mruby/gem.o: $(MRUBY_GEM) $(MRUBY_HEADERS) $(MRUBY_LIB) include/sluicegate.h | need-mruby
	@mkdir -p $(@D)
	mrbc -g -B sluicegate_mrblib -o $(@D)/mrblib.c $(MRUBY_LIB)
	$(CC) $(MRUBY_FLAGS) -g -O1 -r $(MRUBY_GEM) $(@D)/mrblib.c -o $@

target/mruby/mruby: bindings/mruby/host/main.c
target/mruby/tests: bindings/mruby/tests/main.c bindings/mruby/tests/json.c
target/mruby/mruby target/mruby/tests: target/mruby/gem.o | library
	$(CC) $(MRUBY_FLAGS) -g -O1 $^ -Ltarget/release -lsluicegate -lmruby -lm -o $@

build-mruby: target/mruby/mruby

# Its argument is the number of calls.
define test_mruby_faults
folder="$$(mktemp -d)"; trap 'rm -r "$$folder"' EXIT; \
LD_LIBRARY_PATH=target/release LD_PRELOAD=target/failing-clock.so PANIC_TRIGGER="$$folder/default.trigger" \
SLUICEGATE_STORE="shared://$$folder/default?size=1MB" \
target/mruby/tests bindings/mruby/tests/check.rb <(echo 'CALLS = $(1)') bindings/mruby/tests/faults.rb
endef

soak: soak-mruby
soak-mruby: target/mruby/tests target/failing-clock.so
	$(call test_mruby_faults,10_000_000)

# Under valgrind, the tests that are slow there are left out.
test-mruby: target/mruby/tests servers
	@$(NEED) package valgrind
	folder="$$(mktemp -d)"; trap 'rm -r "$$folder"' EXIT; \
	export LD_LIBRARY_PATH=target/release SLUICEGATE_STORE="shared://$$folder/default?size=1MB"; \
	target/mruby/tests $(MRUBY_TESTS) bindings/mruby/tests/all_stores.rb; \
	SLUICEGATE_STORE=memory://default valgrind --quiet --error-exitcode=1 --leak-check=full \
		--show-leak-kinds=definite --errors-for-leak-kinds=definite --fair-sched=yes target/mruby/tests \
		$(filter-out %/conformance_test.rb %/outage_test.rb %/apache_test.rb,$(MRUBY_TESTS)) \
		bindings/mruby/tests/in_memory.rb
	$(call test_mruby_faults,300_000)

lint-mruby: need-mruby
	@$(NEED) package clang-format rubocop
	clang-format --style=file:bindings/c/.clang-format --dry-run --Werror $(MRUBY_CODE) $(MRUBY_HEADERS)
	for file in $(MRUBY_CODE); do $(CC) $(MRUBY_FLAGS) -fanalyzer -c $$file -o /dev/null; done
	rubocop --cache false --config bindings/mruby/.rubocop.yml bindings/mruby examples/apache-mruby
	ruby -e 'load Gem.bin_path("rbs", "rbs")' -- -I bindings/mruby/sig validate --silent
