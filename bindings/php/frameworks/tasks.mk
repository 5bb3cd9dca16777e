.PHONY: php-frameworks php-framework-packages test-php-frameworks test-php-newer example-symfony example-laravel lint-php-frameworks

PHP_FRAMEWORKS := bindings/php/frameworks
PHP_FRAMEWORK_PACKAGES := composer phpunit php-laravel-framework php-symfony-framework-bundle php-symfony-rate-limiter php-symfony-yaml
PHP_NEWER_SUITES := trixie sid
PHP_SERVE := $(PHP_FRAMEWORKS)/serve

# Its arguments are a phpunit, the variables that choose a PHP, and the server for the whole table. A worker of PHP's own
# server may accept a request while it holds another, which fails a case now and then, so use PHP-FPM where there is one.
define test_php_frameworks
$(2) php $(1) --configuration $(PHP_FRAMEWORKS)/phpunit.xml
$(2) $(HTTP_CASES) --basic $(PHP_SERVE) $(PHP_FRAMEWORKS)/applications/symfony.php
$(2) $(HTTP_CASES) --basic $(PHP_SERVE) $(PHP_FRAMEWORKS)/applications/laravel-throttle.php
$(2) $(HTTP_CASES) $(3) $(PHP_FRAMEWORKS)/applications/laravel-middleware.php
$(2) python3 tests/http/example.py / 5 $(PHP_SERVE) examples/symfony/index.php
$(2) python3 tests/http/example.py / 5 $(PHP_SERVE) examples/laravel/index.php
$(2) python3 tests/http/example.py /report 3 $(PHP_SERVE) examples/laravel/index.php
endef

test-php: test-php-frameworks
test-languages: php-frameworks
lint-php: lint-php-frameworks

php-frameworks: build-php php-framework-packages

php-framework-packages:
	@$(NEED) package $(PHP_FRAMEWORK_PACKAGES)

test-php-frameworks: php-frameworks command php-web-server http-cases
	$(call test_php_frameworks,/usr/bin/phpunit,,examples/fastroute/serve)

# The same tests on the PHP, Symfony and Laravel of later Debian suites. Delete .tools/php-SUITE to fetch one anew.
test-php-newer: $(PHP_NEWER_SUITES:%=test-php-on-%)

test-php-on-%: .tools/php-%/bin/php build-php command http-cases
	$(call test_php_frameworks,.tools/php-$*/root/usr/bin/phpunit,PATH="$(CURDIR)/.tools/php-$*/bin:$$PATH",$(PHP_SERVE))

.PRECIOUS: .tools/php-%/bin/php
.tools/php-%/bin/php:
	$(PHP_FRAMEWORKS)/unpack-debian $* .tools/php-$* $(PHP_FRAMEWORK_PACKAGES)

example-symfony example-laravel: example-%: php-frameworks
	$(PHP_SERVE) examples/$*/index.php

lint-php-frameworks:
	@$(NEED) command shellcheck shellcheck
	shellcheck $(PHP_SERVE) $(PHP_FRAMEWORKS)/unpack-debian
