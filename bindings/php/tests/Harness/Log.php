<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** Reads PHP's log. */
final class Log
{
    /** Each line of a file as `start` or `end` of an outage, or else as it is. */
    public static function events(string $path): array
    {
        $start = '/^\[[^]]+\] sluicegate: the store \S+ is failing, so on_error decides: .+/';
        $end = '/^\[[^]]+\] sluicegate: the store \S+ works again$/';
        return preg_replace([$start, $end], ['start', 'end'], is_file($path) ? file($path, FILE_IGNORE_NEW_LINES) : []);
    }
}
