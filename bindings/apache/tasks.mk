.PHONY: build-apache test-apache lint-apache soak-apache

APACHE_MODULE := target/apache/mod_sluicegate.so
APACHE_SOURCES := $(wildcard bindings/apache/src/*.c)
APACHE_CODE := $(APACHE_SOURCES) $(wildcard bindings/apache/src/*.h)
APACHE_PYTHON := bindings/apache/tests benches/apache
APXS ?= apxs
APACHE_LIBRARY := target/release/libsluicegate.a
APACHE_LINK := -flto -lgcc_s -Wl,--strip-debug
# Apache fixes each hook's parameters, needed or not.
APACHE_FLAGS = -std=c11 -Wall -Wextra -Wno-unused-parameter -Wpedantic -Wconversion -Iinclude \
	$$($(APXS) -q EXTRA_CPPFLAGS) -isystem "$$($(APXS) -q INCLUDEDIR)" -isystem "$$($(APXS) -q APR_INCLUDEDIR)"

build-apache: library
	@$(NEED) command $(APXS) apache2-dev
	@$(MAKE) -s $(APACHE_MODULE)

# Apache unloads its modules at each restart, and `nodelete` keeps the library's fork handlers in place.
$(APACHE_MODULE): $(APACHE_CODE) bindings/apache/tasks.mk include/sluicegate.h $(APACHE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(APACHE_FLAGS) -O2 -fPIC -fvisibility=hidden -fstack-protector-strong -shared $(APACHE_SOURCES) \
		$(APACHE_LIBRARY) $(APACHE_LINK) -lpthread -lm -ldl \
		-Wl,-z,nodelete,--gc-sections,--version-script=bindings/apache/exports.map -o $@

target/apache/odd-clocks.so: bindings/apache/tests/odd_clocks.c | linker
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Werror -O1 -fPIC -shared $< -o $@

test-apache: build-apache command servers target/apache/odd-clocks.so $(PYTHON_TOOLS)/installed
	@$(NEED) command apache2 apache2-bin
	@$(NEED) command curl curl
	$(PYTHON_TOOLS)/bin/python -m pytest -q bindings/apache/tests

soak: soak-apache
soak-apache: build-apache servers $(PYTHON_TOOLS)/installed
	@$(NEED) command apache2 apache2-bin
	SOAK=1 $(PYTHON_TOOLS)/bin/python -m pytest -qs bindings/apache/tests/test_endurance.py

lint-apache: $(PYTHON_TOOLS)/installed
	@$(NEED) package build-essential clang-format
	@$(NEED) command $(APXS) apache2-dev
	clang-format --style=file:bindings/c/.clang-format --dry-run --Werror $(APACHE_CODE) bindings/apache/tests/*.c
	flags="$(APACHE_FLAGS)"; for file in $(APACHE_SOURCES); do $(CC) $$flags -Werror -fanalyzer -c $$file -o /dev/null; done
	$(PYTHON_TOOLS)/bin/ruff check $(APACHE_PYTHON)
	$(PYTHON_TOOLS)/bin/ruff format --check $(APACHE_PYTHON)
