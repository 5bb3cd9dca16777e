<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

use Sluicegate\Limiter;

/** Interrupts a wait. */
final class Alarm
{
    /** Has a child send the signal once this process has booked two units of the key `a`, and is asleep. */
    public static function duringWait(Limiter $limiter, \Closure $handler): void
    {
        pcntl_async_signals(true);
        pcntl_signal(SIGALRM, $handler);
        $parent = getmypid();
        if (pcntl_fork() === 0) {
            Eventually::holds('the wait begins', fn () => $limiter->usage('a')[0]->used === 2);
            usleep(50_000);
            posix_kill($parent, SIGALRM);
            exit;
        }
    }
}
