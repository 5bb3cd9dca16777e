<?php

declare(strict_types=1);

// Debian's packages, in place of vendor/autoload.php.
require_once 'Composer/InstalledVersions.php';
require_once 'Symfony/Bundle/FrameworkBundle/autoload.php';
require_once 'Symfony/Component/RateLimiter/autoload.php';
require_once 'Symfony/Component/Yaml/autoload.php';
require_once __DIR__ . '/../../bindings/php/autoload.php';
require_once __DIR__ . '/src/HelloController.php';
require_once __DIR__ . '/src/Kernel.php';
