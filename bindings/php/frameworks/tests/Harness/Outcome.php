<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks\Harness;

/** What a call gives or throws, so that two calls can be compared. */
final class Outcome
{
    /** An exception is its class and its message. */
    public static function of(\Closure $call): mixed
    {
        try {
            return $call();
        } catch (\Exception $exception) {
            return $exception::class . ': ' . $exception->getMessage();
        }
    }
}
