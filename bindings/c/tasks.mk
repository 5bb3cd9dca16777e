.PHONY: build-c test-c lint-c header

C_TESTS := $(wildcard bindings/c/tests/*.c)
C_CODE := $(C_TESTS) $(wildcard bindings/c/tests/*.h) examples/race/racer.c
C_FLAGS := -std=c11 -D_XOPEN_SOURCE=700 -Wall -Wextra -Wpedantic -Wconversion -Werror -Iinclude

build-c: library

# The tests link the static library; `run` links the shared one.
test-c: library servers
	@$(NEED) package libjansson-dev valgrind
	@mkdir -p target/c
	$(CC) $(C_FLAGS) -g -O1 $(C_TESTS) target/release/libsluicegate.a -ljansson -lpthread -lm -ldl -o target/c/tests
	target/c/tests native
	valgrind --quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite \
		--errors-for-leak-kinds=definite --fair-sched=yes target/c/tests

lint-c:
	@$(NEED) package build-essential clang-format libjansson-dev valgrind
	clang-format --style=file:bindings/c/.clang-format --dry-run --Werror $(C_CODE)
	for file in $(filter %.c,$(C_CODE)); do $(CC) $(C_FLAGS) -fanalyzer -c $$file -o /dev/null; done
	$(CXX) -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ include/sluicegate.h

header:
	WRITE_HEADER=1 cargo test --locked -p sluicegate-ffi --test header
	@$(MAKE) declarations-php
