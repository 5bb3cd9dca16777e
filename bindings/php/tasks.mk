.PHONY: build-php test-php lint-php declarations-php php-web-server test-php-web php-psr7 php-type-checker soak-php

PHP_DECLARATIONS := bindings/php/src/Internal/declarations.h
PHP_STUBS := .tools/php-stubs.php
MAGO_VERSION := 1.29.0
MAGO := .tools/mago-$(MAGO_VERSION)/bin/mago

build-php: library
	@$(NEED) command php php-cli
	@SLUICEGATE_LIBRARY= bindings/php/bin/sluicegate-install >/dev/null

php-web-server:
	@$(NEED) command php php-cli
	@$(NEED) command "php-fpm$$(php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')" php-fpm
	@$(NEED) command nginx nginx-light

php-psr7:
	@$(NEED) package php-nyholm-psr7
	@$(NEED) package php-psr-http-client

# The manual's examples use it.
test-languages: php-psr7

test-php-web: build-php php-web-server php-psr7 http-cases
	@$(NEED) package php-nikic-fast-route
	$(HTTP_CASES) --no-proxy-setting examples/fastroute/serve bindings/php/tests/web/plain.php
	$(HTTP_CASES) --no-proxy-setting examples/fastroute/serve bindings/php/tests/web/psr15.php
	python3 tests/http/example.py /users/7 100 env -u SLUICEGATE_STORE examples/fastroute/run
	target/debug/servers memcached python3 tests/http/example.py / 100 examples/fastroute/serve examples/fastroute/index.php

test-php: build-php servers php-web-server php-psr7 test-php-web
	@$(NEED) command phpunit phpunit
	@$(NEED) command composer composer
	@$(NEED) package php-guzzlehttp-guzzle
	phpunit --configuration bindings/php/phpunit.xml

soak: soak-php
soak-php: build-php servers php-web-server php-psr7
	@$(NEED) command phpunit phpunit
	SOAK=1 phpunit --configuration bindings/php/phpunit.xml --group soak

# The type checker. Building it needs Rust 1.95 or later.
$(MAGO): | linker
	CARGO_PROFILE_DEV_DEBUG=false cargo install --debug --locked mago@$(MAGO_VERSION) --root .tools/mago-$(MAGO_VERSION)

php-type-checker: $(MAGO)

lint-php: $(MAGO) php-framework-packages php-psr7
	@$(NEED) command php php-cli
	@$(NEED) command phpcs php-codesniffer php-xml
	@$(NEED) command composer composer
	phpcs --standard=bindings/php/phpcs.xml
	COMPOSER_ALLOW_SUPERUSER=1 composer validate --strict --no-check-lock
	@php bindings/php/scripts/declarations.php | diff -u $(PHP_DECLARATIONS) - || \
		{ echo "error: $(PHP_DECLARATIONS) is stale: run make declarations-php" >&2; exit 1; }
	php bindings/php/scripts/stubs.php >$(PHP_STUBS)
	MAGO_LOG=warn $(MAGO) --workspace bindings/php analyze

declarations-php:
	@$(NEED) command php php-cli
	php bindings/php/scripts/declarations.php >$(PHP_DECLARATIONS)

include bindings/php/frameworks/tasks.mk
