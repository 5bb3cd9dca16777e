<?php

/**
 * For `opcache.preload`, or for your own preload script to require. By default PHP-FPM lets only
 * preloaded code use FFI.
 *
 * It opens neither the library nor a store: a master that starts as root preloads in a process of
 * its own, and what is opened there is lost.
 */

declare(strict_types=1);

require_once __DIR__ . '/autoload.php';

(static function (): void {
    foreach ([__DIR__ . '/src', __DIR__ . '/src/Internal', __DIR__ . '/src/Http'] as $folder) {
        foreach (new FilesystemIterator($folder, FilesystemIterator::CURRENT_AS_PATHNAME) as $file) {
            // The PSR classes don't use FFI, and their interfaces may be missing.
            if (is_string($file) && str_ends_with($file, '.php') && !str_starts_with(basename($file), 'Psr')) {
                require_once $file;
            }
        }
    }
})();
