<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{ConfigException, Limiter, Store};

use function Sluicegate\{clientKey, consumeAll, waitAll};

final class BadInputTest extends TestCase
{
    /** @dataProvider badCalls */
    public function testItIsNamedAndChangesNoCount(string $message, \Closure $call): void
    {
        $limiter = new Limiter('api', '9/minute', 'memory://?clock=manual');
        $limiter->consume('1', 3);
        $this->expectException(ConfigException::class);
        $this->expectExceptionMessage($message);
        try {
            $call($limiter);
        } finally {
            $this->assertSame(6, $limiter->peek('1')->remaining);
            $this->assertSame(['1'], [...$limiter->keys()]);
        }
    }

    public function testAHugeKeyIsRefusedBeforeItIsCopied(): void
    {
        $limiter = new Limiter('api', '9/minute', 'memory://');
        $key = str_repeat('k', 50_000_000);
        memory_reset_peak_usage();
        $before = memory_get_usage();
        $this->expectExceptionMessage('64 KiB');
        try {
            consumeAll([[$limiter, $key]]);
        } finally {
            $this->assertLessThan($before + 1_000_000, memory_get_peak_usage());
        }
    }

    public static function badCalls(): iterable
    {
        $operations = [
            'consumeAll' => fn ($limiter, $key, $cost) => consumeAll([[$limiter, 'other'], [$limiter, $key, $cost]]),
        ];
        foreach (['consume', 'peek', 'reserve', 'wait', 'charge', 'refund'] as $name) {
            $operations[$name] = fn ($limiter, $key, $cost) => $limiter->$name($key, $cost);
        }
        $costs = [
            'not -1' => -1, 'not 1000000000001' => 10 ** 12 + 1, 'not ' . PHP_INT_MAX => PHP_INT_MAX,
            'not float 1.5' => 1.5, 'not float 1.0' => 1.0, 'not float NAN' => NAN, 'not bool true' => true,
            "not string '1'" => '1', 'not null' => null,
        ];
        foreach ($operations as $name => $operation) {
            foreach ($costs as $message => $cost) {
                yield "$name, cost $message" => [$message, fn ($limiter) => $operation($limiter, '1', $cost)];
            }
        }

        $operations += [
            'block' => fn ($limiter, $key) => $limiter->block($key, 1),
            'reset' => fn ($limiter, $key) => $limiter->reset($key),
            'usage' => fn ($limiter, $key) => $limiter->usage($key),
            'inspect' => fn ($limiter, $key) => $limiter->store->inspect('api', $key),
        ];
        $keys = [
            'not null' => null, 'not bool true' => true, 'not bool false' => false, 'not float 1.0' => 1.0,
            'not array' => ['1'], 'not stdClass' => new \stdClass(), '65537' => str_repeat('k', 65_537),
        ];
        foreach ($operations as $name => $operation) {
            foreach ($keys as $message => $key) {
                yield "$name, key $message" => [(string) $message, fn ($limiter) => $operation($limiter, $key, 1)];
            }
        }

        yield from [
            ['the name must not contain a NUL', fn () => new Limiter("api\0x", '1/s')],
            ['the name must not contain a NUL', fn ($limiter) => $limiter->store->inspect("api\0x", '1')],
            ['the rules must not contain a NUL', fn () => new Limiter('api', "9/s\0; 1/day")],
            ['the URL must not contain a NUL', fn () => new Limiter('api', '1/s', "memory://\0x")],
            ['onError must not contain a NUL', fn () => new Limiter('api', '1/s', onError: "deny\0")],
            ['the style must not contain a NUL', fn ($limiter) => $limiter->peek('1')->headers("ietf\0")],
            ['proxies must not contain a NUL', fn () => clientKey('10.0.0.1', null, ["10.0.0.1\0"])],
            ["not string 'false'", fn () => new Limiter('api', '1/s', shadow: 'false')],
            ['not bool false', fn ($limiter) => $limiter->block('1', false)],
            ['not bool true', fn ($limiter) => $limiter->wait('1', 1, true)],
            ['UTF-8', fn () => new Limiter('api', "1/s\xff")],
            ['name', fn () => new Limiter('', '1/s')],
            ['nowhere', fn () => new Store('nowhere://')],
            ['colour', fn () => new Store('memory://?colour=red')],
            ['shrug', fn () => new Limiter('api', '1/s', onError: 'shrug')],
            ['fancy', fn ($limiter) => $limiter->peek('1')->headers('fancy')],
            ['not an IP address', fn () => clientKey('')],
            ['a trusted proxy must be a string, or an int', fn () => clientKey('10.0.0.1', null, [null])],
            ['clock=manual', fn () => (new Store('memory://'))->advance(1)],
            ['not int -1', fn ($limiter) => $limiter->block('1', -1)],
            ['not float INF', fn ($limiter) => $limiter->block('1', INF)],
            ['not float 1.0E+30', fn ($limiter) => $limiter->block('1', 1e30)],
            ['not float NAN', fn ($limiter) => $limiter->reserve('1', 1, NAN)],
            ['not float -INF', fn ($limiter) => $limiter->wait('1', 1, -INF)],
            ['at most 366 days', fn ($limiter) => $limiter->wait('1', 1, 367 * 86_400)],
            ['in Unix microseconds', fn ($limiter) => $limiter->refund('1', 1, microtime(true))],
            ['in Unix microseconds', fn ($limiter) => $limiter->store->setTime(1.5)],
            ['not -1', fn ($limiter) => $limiter->refund('1', 1, -1)],
            ['16', fn () => consumeAll([])],
            ['16', fn ($limiter) => waitAll(array_map(fn ($key) => [$limiter, $key], range(1, 17)))],
            ['item 0 must be', fn ($limiter) => consumeAll([$limiter, '1'])],
            ['item 0 must be', fn ($limiter) => consumeAll([['1', $limiter]])],
            ['item 0 must be', fn ($limiter) => consumeAll([[$limiter, '1', 'cost' => 2]])],
            ['store', fn ($limiter) => consumeAll([[$limiter, '1'], [new Limiter('other', '1/s'), '1']])],
            ["can't be serialized", fn ($limiter) => serialize($limiter)],
            ["can't be serialized", fn ($limiter) => serialize($limiter->store)],
            ["can't be serialized", fn ($limiter) => serialize($limiter->peek('1'))],
        ];
    }
}
