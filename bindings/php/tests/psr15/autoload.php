<?php

/**
 * Loads the package, and PSR-15's two interfaces on demand. Debian has those only in an extension, which breaks
 * Symfony in every process that loads it.
 */

declare(strict_types=1);

require_once __DIR__ . '/../../autoload.php';

spl_autoload_register(static function (string $class): void {
    if (preg_match('/^Psr\\\\Http\\\\Server\\\\((Middleware|RequestHandler)Interface)$/', $class, $name)) {
        require __DIR__ . "/$name[1].php";
    }
});
