<?php

/** Loads the package in a program that doesn't use Composer. */

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    if (str_starts_with($class, 'Sluicegate\\')) {
        $file = __DIR__ . '/src' . strtr(substr($class, strlen('Sluicegate')), '\\', '/') . '.php';
        if (is_file($file)) {
            require $file;
        }
    }
});

require_once __DIR__ . '/src/bootstrap.php';
