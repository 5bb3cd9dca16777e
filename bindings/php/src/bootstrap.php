<?php

/**
 * Declares the package's functions, unless a copy of the package has been preloaded.
 *
 * After a deploy that copy is the previous release's, until PHP is restarted. The classes that aren't preloaded then
 * come from it too, since two releases' classes need not fit together.
 */

declare(strict_types=1);

if (function_exists('Sluicegate\consumeAll')) {
    spl_autoload_register(static function (string $class): void {
        if (str_starts_with($class, 'Sluicegate\\')) {
            $source = dirname((string) (new ReflectionFunction('Sluicegate\consumeAll'))->getFileName());
            $file = $source . strtr(substr($class, strlen('Sluicegate')), '\\', '/') . '.php';
            if (is_file($file)) {
                require $file;
            }
        }
    }, prepend: true);
} else {
    require_once __DIR__ . '/functions.php';
}
