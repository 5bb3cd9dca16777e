<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** What the tests need from the C library and the kernel. */
final class System
{
    /** The timer behind `max_execution_time`. */
    public const PROCESSOR_TIME = 2;

    private static ?\FFI $libc = null;

    /** In bytes: the resident set less its files, and what malloc, and so the library, has handed out. */
    public static function memory(): array
    {
        preg_match('/RssAnon:\s*(\d+)/', file_get_contents('/proc/self/status'), $kilobytes);
        $heap = self::libc()->mallinfo2();
        return ['resident' => $kilobytes[1] * 1024, 'allocated' => $heap->used + $heap->mapped];
    }

    /** It goes off once. 0 stops it. */
    public static function setTimer(int $timer, int $microseconds): void
    {
        $times = self::libc()->new('long[4]');
        $times[3] = $microseconds;
        self::libc()->setitimer($timer, $times, null);
    }

    private static function libc(): \FFI
    {
        return self::$libc ??= \FFI::cdef('
            typedef struct { size_t first[4]; size_t mapped; size_t more[2]; size_t used; size_t last[2]; } heap;
            heap mallinfo2(void);
            int setitimer(int, const long *, long *);
        ');
    }
}
