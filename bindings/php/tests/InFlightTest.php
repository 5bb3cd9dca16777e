<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{ConfigException, InFlightLimiter, Store};
use Sluicegate\Tests\Harness\Eventually;

final class InFlightTest extends TestCase
{
    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testCollectingALeaseReleasesIt(string $url): void
    {
        $limiter = new InFlightLimiter('downloads', 1, store: $url);
        $lease = $limiter->acquire(42);
        $this->assertSame('limited', $limiter->acquire('42')->reason);
        unset($lease);
        $this->assertSame('ok', $limiter->acquire('42')->reason);
    }

    public function testALeaseOutlivesItsLimiterAndItsStore(): void
    {
        $lease = (new InFlightLimiter('downloads', 2))->acquire('a');
        $this->assertTrue($lease->renew());
        $fields = '{"allowed":true,"reason":"ok","limit":2,"remaining":1,"degraded":false,"limiter":"downloads"}';
        $this->assertSame($fields, json_encode($lease));
    }

    public function testTheLeaseTimeIsThirtySecondsByDefault(): void
    {
        $store = new Store('memory://?clock=manual');
        $limiter = new InFlightLimiter('downloads', 1, store: $store);
        $this->assertSame(['downloads', 1, $store], [$limiter->name, $limiter->limit, $limiter->store]);
        $lease = $limiter->acquire('a');
        $this->assertFalse($limiter->acquire('a', timeout: 29.999999)->allowed);
        $store->advance(0.000001);
        $this->assertFalse($lease->renew());
    }

    public function testTheLibraryStopsRenewingAfterMaxHold(): void
    {
        $limiter = new InFlightLimiter('downloads', 1, lease: 0.05, maxHold: 0.1);
        $lease = $limiter->acquire('a');
        Eventually::holds('the slot is free', fn () => $limiter->acquire('a')->allowed);
        $this->assertFalse($lease->renew());
    }

    /** @dataProvider badCalls */
    public function testBadInputIsNamedAndChangesNoCount(string $message, \Closure $call): void
    {
        $limiter = new InFlightLimiter('downloads', 2);
        $lease = $limiter->acquire('a');
        $this->expectException(ConfigException::class);
        $this->expectExceptionMessage($message);
        try {
            $call($limiter, $lease);
        } finally {
            $next = $limiter->acquire('a');
            $this->assertSame(['ok', 0], [$next->reason, $next->remaining]);
        }
    }

    public static function badCalls(): iterable
    {
        $settings = [
            ['not -1', ['limit' => -1]],
            ['not 10001', ['limit' => 10_001]],
            ['not float 1.5', ['limit' => 1.5]],
            ["not string '2'", ['limit' => '2']],
            ['NUL', ['name' => "a\0b"]],
            ['at least 1 ms', ['lease' => 0]],
            ['not float NAN', ['lease' => NAN]],
            ['not null', ['lease' => null]],
            ['366 days', ['lease' => 1e9]],
            ['maxHold must be', ['maxHold' => -1]],
            ['at least 1 ms', ['maxHold' => 0]],
            ["not string 'false'", ['shadow' => 'false']],
            ['ignore', ['onError' => 'ignore']],
        ];
        foreach ($settings as [$message, $setting]) {
            yield [$message, fn () => new InFlightLimiter(...$setting + ['name' => 'downloads', 'limit' => 1])];
        }
        yield ['not bool false', fn ($limiter) => $limiter->acquire(false)];
        yield ['not int -1', fn ($limiter) => $limiter->acquire('a', -1)];
        yield ["not string '1'", fn ($limiter) => $limiter->acquire('a', '1')];
        yield ["can't be serialized", fn ($limiter) => serialize($limiter)];
        yield ["can't be cloned", fn ($limiter, $lease) => clone $lease];
        yield ['a lease is', fn ($limiter, $lease) => serialize($lease)];
        yield ['a lease is', fn () => unserialize('O:16:"Sluicegate\Lease":0:{}')];
    }
}
