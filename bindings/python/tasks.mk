.PHONY: build-python test-python lint-python

PYTHON_PACKAGE := target/python/site/sluicegate
PYTHON_TOOLS := .tools/python
PYTHON_CODE := bindings/python examples/race/racer.py
WITH_PYTHON_PACKAGE := PYTHONPATH=$(CURDIR)/$(dir $(PYTHON_PACKAGE)) $(PYTHON_TOOLS)/bin/python

# The stable ABI needs no interpreter to build against, and one that is looked up on the PATH would
# have Cargo start over whenever that changes. maturin takes these settings as they are, so the test of
# `pip install` finds everything compiled. Exported, for commands on the whole workspace too.
export PYO3_CONFIG_FILE := $(CURDIR)/bindings/python/pyo3.cfg
export PYO3_BUILD_EXTENSION_MODULE := 1

# The sources are links, so an edit needs no build.
build-python:
	@$(NEED) command cc build-essential
	@$(NEED) command python3 python3
	cargo build --release --locked -p sluicegate-python
	@mkdir -p $(PYTHON_PACKAGE)
	@find $(PYTHON_PACKAGE) -xtype l -delete
	@find bindings/python/src/sluicegate -maxdepth 1 -type f -exec ln -sfrt $(PYTHON_PACKAGE) {} +
	@install -C target/release/libsluicegate_python.so $(PYTHON_PACKAGE)/_native.abi3.so

test-python: build-python servers $(PYTHON_TOOLS)/installed
	$(WITH_PYTHON_PACKAGE) -m pytest -q

lint-python: build-python $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/bin/ruff check $(PYTHON_CODE)
	$(PYTHON_TOOLS)/bin/ruff format --check $(PYTHON_CODE)
	$(PYTHON_TOOLS)/bin/mypy
	$(WITH_PYTHON_PACKAGE) -m mypy.stubtest --mypy-config-file pyproject.toml sluicegate._native

# Debian's python3 can't make a virtual environment without python3-venv; other builds can.
$(PYTHON_TOOLS)/installed: bindings/python/requirements.txt
	@$(NEED) command python3 python3
	@python3 -c 'import ensurepip' 2>/dev/null || $(NEED) package python3-venv
	@echo "Installing mypy, pytest and ruff from PyPI into $(PYTHON_TOOLS)" >&2
	@python3 -m venv --clear $(PYTHON_TOOLS)
	@$(PYTHON_TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
