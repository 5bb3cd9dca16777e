PYTHON_EXAMPLES := fastapi flask django

.PHONY: build-python test-python test-python-http soak-python lint-python $(PYTHON_EXAMPLES:%=example-%)
.PHONY: multi-tenant-tools example-multi-tenant

PYTHON_PACKAGE := target/python/site/sluicegate
PYTHON_TOOLS := .tools/python
PYTHON_CODE := bindings/python docs/images/draw_algorithms.py docs/images/draw_top.py examples/race/racer.py examples/one-quota examples/openai examples/multi-tenant $(PYTHON_EXAMPLES:%=examples/%)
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
	@find bindings/python/src/sluicegate -mindepth 1 -maxdepth 1 ! -name __pycache__ -exec ln -sfrt $(PYTHON_PACKAGE) {} +
	@install -C target/release/libsluicegate_python.$(if $(filter Darwin,$(SYSTEM)),dylib,so) $(PYTHON_PACKAGE)/_native.abi3.so

test-python: build-python servers multi-tenant-tools test-python-http $(PYTHON_TOOLS)/installed
	$(WITH_PYTHON_PACKAGE) -m pytest -q

soak: soak-python

soak-python: build-python servers $(PYTHON_TOOLS)/installed
	SOAK=1 $(WITH_PYTHON_PACKAGE) -m pytest -q -s bindings/python/tests/test_lifetimes.py -k memory_is_flat

# Django's four have each pair of an interface, an adapter and a kind of view.
PYTHON_ASGI_APPS := on_asgi:app on_fastapi:app on_django:asgi_middleware_async on_django:asgi_decorator_sync
PYTHON_WSGI_APPS := on_wsgi:app on_flask:app on_rest_framework:app on_django:wsgi_middleware_sync on_django:wsgi_decorator_async
SERVE_PYTHON := bindings/python/run bindings/python/tests/http_apps/serve.py

# Two at a time, since the table spends much of its time asleep. ProxyFix and NUM_PROXIES take no list of proxies.
test-python-http: build-python http-cases $(PYTHON_TOOLS)/installed
	{ printf '$(SERVE_PYTHON) uvicorn %s\n' $(PYTHON_ASGI_APPS); \
	  printf -- '--no-proxy-setting $(SERVE_PYTHON) gunicorn %s\n' $(PYTHON_WSGI_APPS); } | xargs -L 1 -P 2 $(HTTP_CASES)
	printf 'examples/%s/app.py\n' $(PYTHON_EXAMPLES) | xargs -n 1 -P 3 python3 tests/http/example.py / 5 bindings/python/run

$(PYTHON_EXAMPLES:%=example-%): example-%: build-python $(PYTHON_TOOLS)/installed
	bindings/python/run examples/$*/app.py

# nginx, and the command with which an operator changes limits.
multi-tenant-tools: command
	@$(NEED) command nginx nginx-light

example-multi-tenant: build-python multi-tenant-tools $(PYTHON_TOOLS)/installed
	examples/multi-tenant/serve

# The manual's examples use the web frameworks.
test-languages: $(PYTHON_TOOLS)/installed

lint-python: build-python $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/bin/ruff check $(PYTHON_CODE)
	$(PYTHON_TOOLS)/bin/ruff format --check $(PYTHON_CODE)
	$(PYTHON_TOOLS)/bin/mypy
	for name in $(PYTHON_EXAMPLES) one-quota openai multi-tenant; do $(PYTHON_TOOLS)/bin/mypy bindings/python/src examples/$$name; done
	$(WITH_PYTHON_PACKAGE) -m mypy.stubtest --mypy-config-file pyproject.toml sluicegate._native

# A recipe that makes a virtual environment for a requirements file. Its argument says what is in it.
# Debian's python3 can't make one without python3-venv; other builds can.
define install_python_packages
@$(NEED) command python3 python3
@python3 -c 'import ensurepip' 2>/dev/null || $(NEED) package python3-venv
@echo "Installing $(1) from PyPI into $(@D)" >&2
@python3 -m venv --clear $(@D)
@$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
@touch $@
endef

$(PYTHON_TOOLS)/installed: bindings/python/requirements.txt
	$(call install_python_packages,the test tools and web frameworks)
