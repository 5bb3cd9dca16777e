.PHONY: build-dotnet test-dotnet lint-dotnet

DOTNET := bindings/dotnet/sdk
DOTNET_BUILD := $(DOTNET) build --configuration Release --verbosity quiet -consoleLoggerParameters:NoSummary

build-dotnet: library
	@$(NEED) dotnet
	$(DOTNET_BUILD) bindings/dotnet/src

test-dotnet: build-dotnet servers
	$(DOTNET_BUILD) bindings/dotnet/tests
	$(DOTNET) target/dotnet/bin/Sluicegate.Tests/release/Sluicegate.Tests.dll

# A build that is up to date reports no warnings, so this one starts afresh, in a folder of its own.
lint-dotnet: library
	@$(NEED) dotnet
	$(DOTNET) build bindings/dotnet/tests --configuration Lint --no-incremental -warnaserror --verbosity quiet
	$(DOTNET) format whitespace --folder --verify-no-changes --include bindings/dotnet/ examples/race/racer.cs
