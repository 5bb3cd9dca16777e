<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** Waits for what takes an unknown time. */
final class Eventually
{
    public static function holds(string $what, \Closure $condition): void
    {
        for ($end = microtime(true) + 60; !$condition(); usleep(10_000)) {
            if (microtime(true) > $end) {
                throw new \RuntimeException("it never happened that $what");
            }
        }
    }
}
