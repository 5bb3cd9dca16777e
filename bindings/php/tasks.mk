.PHONY: build-php test-php lint-php declarations-php

PHP_DECLARATIONS := bindings/php/src/Internal/declarations.h

build-php: library
	@$(NEED) command php php-cli
	@SLUICEGATE_LIBRARY= bindings/php/bin/sluicegate-setup >/dev/null

test-php: build-php servers
	@$(NEED) command phpunit phpunit
	@$(NEED) command composer composer
	@$(NEED) command cgi-fcgi libfcgi-bin
	@$(NEED) command "php-fpm$$(php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')" php-fpm
	phpunit --configuration bindings/php/phpunit.xml

lint-php:
	@$(NEED) command php php-cli
	@$(NEED) command phpcs php-codesniffer php-xml
	@$(NEED) command composer composer
	phpcs --standard=bindings/php/phpcs.xml
	COMPOSER_ALLOW_SUPERUSER=1 composer validate --strict --no-check-lock
	@php bindings/php/scripts/declarations.php | diff -u $(PHP_DECLARATIONS) - || \
		{ echo "error: $(PHP_DECLARATIONS) is stale: run make declarations-php" >&2; exit 1; }

declarations-php:
	@$(NEED) command php php-cli
	php bindings/php/scripts/declarations.php >$(PHP_DECLARATIONS)
