<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks\Harness;

use Sluicegate\Limiter;
use Sluicegate\Store;

/** Has Symfony's component and the adapter read a store's manual clock, as Symfony's own ClockMock would. */
final class SymfonyClock
{
    /** The first of April, a month of 30 days, and a little more. */
    public const START = 1_901_232_000.25;

    private static Limiter $reader;

    /** A new store, whose clock is from now on theirs. */
    public static function start(string $url = 'memory://?clock=manual'): Store
    {
        if (!isset(self::$reader)) {
            $component = 'Symfony\Component\RateLimiter';
            $now = '\\' . self::class . '::now()';
            $namespaces = [$component, "$component\Policy", "$component\Util", 'Sluicegate\Symfony\Internal'];
            foreach ($namespaces as $namespace) {
                eval("namespace $namespace; function microtime() { return $now; }");
                eval("namespace $namespace; function time() { return (int) $now; }");
            }
        }
        $store = new Store($url);
        $store->setTime((int) (self::START * 1e6));
        self::$reader = new Limiter('clock', '1/s', $store);
        return $store;
    }

    public static function now(): float
    {
        return self::$reader->peek('')->at / 1e6;
    }
}
