.PHONY: build-dotnet test-dotnet soak-dotnet lint-dotnet declarations-dotnet

DOTNET := bindings/dotnet/sdk
DOTNET_BUILD := $(DOTNET) build --configuration Release --verbosity quiet -consoleLoggerParameters:NoSummary
DOTNET_TESTS := $(DOTNET) target/dotnet/bin/Sluicegate.Tests/release/Sluicegate.Tests.dll
DOTNET_DECLARATIONS := bindings/dotnet/src/Interop/Native.g.cs

declarations-dotnet:
	@$(NEED) command python3 python3
	python3 bindings/dotnet/declarations.py >$(DOTNET_DECLARATIONS)

build-dotnet: library
	@$(NEED) dotnet
	$(DOTNET_BUILD) bindings/dotnet/aspnetcore

# Building the tests builds all that build-dotnet does.
test-dotnet: library http-cases
	@$(NEED) dotnet
	$(DOTNET_BUILD) bindings/dotnet/tests
	$(DOTNET_TESTS)
	$(HTTP_CASES) $(DOTNET_TESTS) --http-cases
	$(HTTP_CASES) --basic $(DOTNET_TESTS) --http-cases-built-in

soak: soak-dotnet
soak-dotnet: library servers
	@$(NEED) dotnet
	$(DOTNET_BUILD) bindings/dotnet/tests
	SOAK=1 $(DOTNET_TESTS) MemoryTests

# A build that is up to date reports no warnings, so this one starts afresh, in a folder of its own.
lint-dotnet: library $(PYTHON_TOOLS)/installed
	@$(NEED) dotnet
	$(PYTHON_TOOLS)/bin/ruff check bindings/dotnet/declarations.py
	$(PYTHON_TOOLS)/bin/ruff format --check bindings/dotnet/declarations.py
	$(PYTHON_TOOLS)/bin/mypy bindings/dotnet/declarations.py
	@python3 bindings/dotnet/declarations.py | diff -u $(DOTNET_DECLARATIONS) - || \
		{ echo "error: $(DOTNET_DECLARATIONS) is stale: run make declarations-dotnet" >&2; exit 1; }
	$(DOTNET) build bindings/dotnet/tests --configuration Lint --no-incremental -warnaserror --verbosity quiet
	$(DOTNET) format whitespace --folder --verify-no-changes --include bindings/dotnet/ benches/dotnet/ examples/race/racer.cs examples/aspnetcore/ examples/one-quota/server.cs
