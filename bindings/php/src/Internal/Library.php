<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI;
use Sluicegate\LibraryException;

/**
 * Finds and loads the native library, once in each request.
 *
 * @internal
 */
final class Library
{
    public const DECLARATIONS = __DIR__ . '/declarations.h';

    private static ?FFI $ffi = null;

    public static function ffi(): FFI
    {
        return self::$ffi ??= self::load(self::named() ?? self::own());
    }

    /** The library that the process's environment names. A FastCGI parameter can't name one. */
    public static function named(): ?string
    {
        $path = getenv('SLUICEGATE_LIBRARY', true);
        return $path === false || $path === '' ? null : $path;
    }

    /** Where sluicegate-install puts the package's own library. */
    public static function own(): string
    {
        return self::package() . '/lib/' . match (PHP_OS_FAMILY) {
            'Windows' => 'sluicegate.dll',
            'Darwin' => 'libsluicegate.dylib',
            default => 'libsluicegate.so',
        };
    }

    public static function package(): string
    {
        return dirname(__DIR__, 2);
    }

    /** A scope is named after its library, so one that `ffi.preload` loaded never stands in for another. */
    public static function scope(string $path): string
    {
        return 'sluicegate_' . crc32($path);
    }

    private static function load(string $path): FFI
    {
        if (!extension_loaded('ffi')) {
            throw new LibraryException(
                "Sluicegate needs PHP's FFI extension: add extension=ffi to php.ini. Debian and Ubuntu have it in "
                . 'php-common (phpenmod ffi); in a Docker image, install libffi-dev and run docker-php-ext-install ffi',
            );
        }
        try {
            $ffi = self::preloaded($path) ?? FFI::cdef((string) file_get_contents(self::DECLARATIONS), $path);
        } catch (FFI\Exception $exception) {
            throw new LibraryException(self::advice($path, $exception->getMessage()), previous: $exception);
        }
        if ($ffi->sluicegate_abi_version() < $ffi->SLUICEGATE_ABI_VERSION) {
            throw new LibraryException(self::advice($path, 'it is older than this package'));
        }
        return $ffi;
    }

    private static function preloaded(string $path): ?FFI
    {
        try {
            return ini_get('ffi.preload') ? FFI::scope(self::scope($path)) : null;
        } catch (FFI\Exception) {
            return null;
        }
    }

    private static function advice(string $path, string $cause): string
    {
        $package = self::package();
        if (!str_contains($cause, 'ffi.enable')) {
            $fix = self::named() === null
                ? 'install the archive for this system and processor, or install from the git URL and '
                    . "run $package/bin/sluicegate-install to build it, or set SLUICEGATE_LIBRARY to the path of one"
                : "set SLUICEGATE_LIBRARY to the path of this release's " . basename(self::own()) . ', or unset it';
            return "Sluicegate can't load its library $path ($cause): $fix";
        }
        $fix = match (true) {
            PHP_OS_FAMILY === 'Windows' => 'ffi.enable=true',
            strtolower((string) ini_get('ffi.enable')) === 'preload'
                => "opcache.preload=$package/preload.php and opcache.preload_user=USER, or else ffi.enable=true,",
            default => 'ffi.enable=true, or ffi.enable=preload and preload the package,',
        };
        return "PHP doesn't let Sluicegate use FFI ($cause): set $fix in php.ini and restart PHP";
    }
}
