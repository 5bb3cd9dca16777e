<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI\CData;

/**
 * Passes the library's log lines, such as an outage's start and end, to PHP's log.
 *
 * The library holds them until they are fetched. A callback would not do: PHP frees one at the end of its
 * request, and the library lives as long as the worker.
 *
 * @internal
 */
final class Log
{
    /** @var CData<int>|null */
    private static ?CData $waiting = null;

    /**
     * Points to the number of lines that flush() would write. Reading it takes no call into the library.
     *
     * @return CData<int>
     */
    public static function waiting(): CData
    {
        // Where `disable_functions` has removed error_log(), the library goes on writing to standard error.
        return self::$waiting ??= \function_exists('error_log')
            ? Library::ffi()->sluicegate_log_hold()
            : Library::ffi()->new('uint32_t[1]');
    }

    public static function flush(): void
    {
        $waiting = self::waiting();
        while ($waiting[0] !== 0 && ($line = Library::ffi()->sluicegate_log_next()) !== 0) {
            error_log('sluicegate: ' . Call::read($line));
        }
    }
}
