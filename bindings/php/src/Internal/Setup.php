<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use Sluicegate\LibraryException;

/**
 * What sluicegate-install does.
 *
 * @internal
 */
final class Setup
{
    /** Fills the package's lib folder, and returns the lines for php.ini. */
    public static function run(): string
    {
        $package = Library::package();
        $library = Library::named() ?? self::build();
        // PHP can't preload there.
        if (PHP_OS_FAMILY === 'Windows') {
            Library::ffi();
            return "; Sluicegate is ready for the command line. For a web server, add this to its php.ini:\n"
                . "ffi.enable=true\n";
        }
        // A library that ffi.preload can't load would stop PHP-FPM from starting, so check it now.
        if (!str_starts_with($library, '/')) {
            throw new LibraryException("SLUICEGATE_LIBRARY is \"$library\": write its absolute path");
        }
        Library::ffi();
        $scope = Library::scope($library);
        $declarations = (string) file_get_contents(Library::DECLARATIONS);
        self::write(
            "$package/lib/preload.h",
            "#define FFI_SCOPE \"$scope\"\n#define FFI_LIB \"$library\"\n$declarations",
        );
        return <<<INI
            ; Sluicegate is ready for the command line. For PHP-FPM, add this to its php.ini:
            opcache.preload="$package/preload.php"
            opcache.preload_user=www-data
            ffi.preload="$package/lib/preload.h"

            INI;
    }

    private static function build(): string
    {
        $root = dirname(Library::package(), 2);
        // An archive has its library, and no source.
        if (is_file(Library::own()) && !is_file("$root/Cargo.toml")) {
            return Library::own();
        }
        $command = 'cargo build --release --locked -p sluicegate-ffi';
        $status = 0;
        $enter = PHP_OS_FAMILY === 'Windows' ? 'cd /d ' : 'cd ';
        passthru($enter . escapeshellarg($root) . " && $command --target-dir target", $status);
        if ($status !== 0) {
            throw new LibraryException(
                "`$command` failed in $root: it needs Rust (https://rustup.rs) and a C compiler. "
                . 'To use a library that is already built, set SLUICEGATE_LIBRARY to its path',
            );
        }
        self::write(Library::own(), (string) file_get_contents("$root/target/release/" . basename(Library::own())));
        return Library::own();
    }

    /** Replaces the file in one step: writing over a library would crash the processes that have it loaded. */
    private static function write(string $path, string $contents): void
    {
        $folder = dirname($path);
        $draft = "$path." . (string) getmypid();
        $written = (is_dir($folder) || mkdir($folder))
            && file_put_contents($draft, $contents) === strlen($contents)
            && rename($draft, $path);
        if (!$written) {
            throw new LibraryException("can't write $path: run this as the package's owner");
        }
    }
}
