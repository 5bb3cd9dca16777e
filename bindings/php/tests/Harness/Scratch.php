<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** Temporary files, removed when the tests end. */
final class Scratch
{
    private static ?string $root = null;

    /** A new folder that PHP-FPM's workers can write to, although they are another user. */
    public static function folder(): string
    {
        if (self::$root === null) {
            self::$root = realpath(trim(Process::run(['mktemp', '-d'])->output));
            chmod(self::$root, 0711);
            register_shutdown_function(fn () => Process::run(['rm', '-rf', self::$root]));
        }
        $folder = self::$root . '/' . bin2hex(random_bytes(6));
        mkdir($folder);
        chmod($folder, 0777);
        return $folder;
    }

    /** A copy of the package's folder, with or without its library, that any user can read. */
    public static function package(bool $built = true): string
    {
        $copy = self::folder();
        foreach (['autoload.php', 'preload.php', 'bin', 'src', 'tests', ...($built ? ['lib'] : [])] as $part) {
            Process::run(['cp', '-R', __DIR__ . "/../../$part", $copy]);
        }
        Process::run(['chmod', '-R', 'a+rX', $copy]);
        return $copy;
    }
}
