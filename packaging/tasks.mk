# `make dist TARGETS='aarch64-apple-darwin x86_64-pc-windows-gnu'` builds for other machines, and `TARGETS=all` for every one.

.PHONY: dist bundle test-dist test-bundled lint-packaging

PACKAGING_TOOLS := .tools/packaging

$(PACKAGING_TOOLS)/installed: packaging/requirements.txt
	$(call install_python_packages,zig and maturin)

dist: linker $(PACKAGING_TOOLS)/installed
	@$(NEED) command $(APXS) apache2-dev
	rm -rf dist target/dist/native
	$(PACKAGING_TOOLS)/bin/python packaging/build.py $(TARGETS)
	@$(MAKE) bundle

bundle: linker $(PACKAGING_TOOLS)/installed
	@$(NEED) command npm npm
	@$(NEED) dotnet
	$(PACKAGING_TOOLS)/bin/python packaging/bundle.py

test-dist: dist
	@$(MAKE) test-bundled

test-bundled: $(PYTHON_TOOLS)/installed
	@$(NEED) package apache2-bin apache2-dev binutils composer git php-zip pkgconf
	@$(NEED) command npm npm
	@$(NEED) dotnet
	$(PYTHON_TOOLS)/bin/python -m pytest -q --durations=3 packaging/tests

lint-packaging: $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/bin/ruff check packaging
	$(PYTHON_TOOLS)/bin/ruff format --check packaging
	$(PYTHON_TOOLS)/bin/mypy packaging/*.py
