.PHONY: build-c build-c-tests test-c soak-c lint-c header

C_TESTS := $(wildcard bindings/c/tests/*.c)
C_PLUGIN := bindings/c/tests/programs/plugin.c
C_CODE := $(C_TESTS) $(wildcard bindings/c/tests/*.h bindings/c/tests/programs/*.c) examples/race/racer.c
C_FLAGS := -std=c11 -D_XOPEN_SOURCE=700 -Wall -Wextra -Wpedantic -Wconversion -Werror -Iinclude -Itests/golden
C_STATIC := target/release/libsluicegate.a -lpthread -lm -ldl
# The failing clock knows the library by "sluicegate" in its file's name.
C_PROGRAM := target/c/sluicegate-tests
# glibc counts the freed blocks in each thread's cache as in use, which would look like a slow leak.
C_MEMORY_TESTS := GLIBC_TUNABLES=glibc.malloc.tcache_count=0 $(C_PROGRAM) memory
C_OUTSIDE_VALGRIND := $(patsubst %,bindings/c/tests/%.c,cancellation exits forks memory panics unloading workload)

build-c: library

# The tests link the static library; `run` links the shared one.
build-c-tests: library servers
	@$(NEED) package libjansson-dev
	@mkdir -p target/c
	$(CC) $(C_FLAGS) -g -O1 $(C_TESTS) $(C_STATIC) -ljansson -o $(C_PROGRAM)
	$(CC) $(C_FLAGS) -fPIC -shared -s $(C_PLUGIN) $(C_STATIC) -o target/c/static-plugin.so
	$(CC) $(C_FLAGS) -fPIC -shared $(C_PLUGIN) -Ltarget/release -lsluicegate -Wl,-rpath,'$$ORIGIN/../release' \
		-o target/c/shared-plugin.so
	$(CC) $(C_FLAGS) -g bindings/c/tests/programs/released.c -Ltarget/release -lsluicegate -Wl,-rpath,'$$ORIGIN/../release' \
		-o target/c/released

test-c: build-c-tests
	@$(NEED) package valgrind
	@for function in $$(nm --dynamic --defined-only --just-symbols target/release/libsluicegate.so); do \
		grep -qw $$function $(filter-out $(C_OUTSIDE_VALGRIND),$(C_TESTS)) || \
			{ echo "no test calls $$function under valgrind"; exit 1; }; \
	done
	valgrind --quiet --error-exitcode=1 target/c/released
	$(C_PROGRAM) native
	$(C_MEMORY_TESTS)
	LD_PRELOAD=target/failing-clock.so $(C_PROGRAM) panics 2>target/c/panics.log
	valgrind --quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite \
		--errors-for-leak-kinds=definite --fair-sched=yes $(C_PROGRAM)

soak: soak-c
soak-c: build-c-tests
	SOAK=1 $(C_MEMORY_TESTS)

lint-c:
	@$(NEED) package build-essential clang-format libjansson-dev valgrind
	clang-format --style=file:bindings/c/.clang-format --dry-run --Werror $(C_CODE)
	for file in $(filter %.c,$(C_CODE)); do $(CC) $(C_FLAGS) -fanalyzer -c $$file -o /dev/null; done
	$(CXX) -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ include/sluicegate.h

header:
	WRITE_HEADER=1 cargo test --locked -p sluicegate-ffi --test header
	@$(MAKE) declarations-php declarations-dotnet
