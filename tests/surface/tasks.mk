# Each public surface has a listing in tests/surface/listings, which its list_NAME program makes.

SURFACES := rust c cli python node php dotnet mruby apache
SURFACE := tests/surface

.PHONY: surface test-surface lint-surface $(SURFACES:%=list-%) rustdoc apache-server

test-surface: $(SURFACES:%=list-%)
	@same=true; \
	for name in $(SURFACES); do diff -U0 $(SURFACE)/listings/$$name.txt target/surface/$$name.txt || same=false; done; \
	$$same || { printf '%s\n' >&2 \
		'error: the public surface has changed.' \
		'A line that is removed or changed (-) is a break if the manual showed it, and needs its step in CHANGELOG.md.' \
		'A line that is added (+) is a promise for every later release.' \
		'If you mean it, `make surface` rewrites the listings.'; exit 1; }

surface: $(SURFACES:%=list-%)
	cp $(SURFACES:%=target/surface/%.txt) $(SURFACE)/listings

$(SURFACES:%=list-%): list-%:
	@mkdir -p target/surface
	$(LIST_$*) | LC_ALL=C sort -u >target/surface/$*.txt

LIST_rust = python3 $(SURFACE)/list_rust.py target/doc/sluicegate target/doc/sluicegate_tower
LIST_c = python3 $(SURFACE)/list_c.py include/sluicegate.h target/release/libsluicegate.so
LIST_cli = python3 $(SURFACE)/list_cli.py target/debug/sluicegate
LIST_python = bindings/python/run $(SURFACE)/list_python.py
LIST_node = node $(SURFACE)/list_node.mjs
LIST_php = bindings/php/run $(SURFACE)/list_php.php
LIST_dotnet = bindings/dotnet/run $(SURFACE)/list_dotnet.cs
LIST_mruby = bindings/mruby/run $(SURFACE)/list_mruby.rb bindings/mruby/sig/sluicegate.rbs
LIST_apache = python3 $(SURFACE)/list_apache.py $(APACHE_MODULE)

list-rust: rustdoc
list-c: library
list-cli: build-rust-tests
list-rust list-c list-cli list-apache: $(PYTHON_TOOLS)/installed
list-python: build-python $(PYTHON_TOOLS)/installed
list-node: build-node node_modules/.package-lock.json
list-php: php-frameworks php-psr7
list-dotnet: build-dotnet
list-mruby: build-mruby
list-apache: apache-server

# Exactly as lint-rust runs it, so that whichever comes second has nothing to do.
rustdoc: linker
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps -p sluicegate -p sluicegate-tower --all-features

apache-server: build-apache
	@$(NEED) command apache2 apache2-bin

lint-surface: $(PYTHON_TOOLS)/installed node_modules/.package-lock.json
	@$(NEED) command phpcs php-codesniffer php-xml
	@$(NEED) package rubocop
	@$(NEED) dotnet
	$(PYTHON_TOOLS)/bin/ruff check $(SURFACE)
	$(PYTHON_TOOLS)/bin/ruff format --check $(SURFACE)
	node_modules/.bin/eslint --config bindings/node/eslint.config.mjs --max-warnings 0 $(SURFACE)/*.mjs
	node_modules/.bin/prettier --config bindings/node/.prettierrc.json --check $(SURFACE)/*.mjs
	phpcs --standard=bindings/php/phpcs.xml $(SURFACE)
	rubocop --cache false --config bindings/mruby/.rubocop.yml $(SURFACE)
	$(DOTNET) format whitespace $(SURFACE) --folder --verify-no-changes
