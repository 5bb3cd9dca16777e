<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{Limiter, Store, StoreException};
use Sluicegate\Tests\Harness\{Process, Server};

use function Sluicegate\consumeAll;

final class RemoteTest extends TestCase
{
    /**
     * @testWith ["secure"]
     *           ["cluster"]
     *           ["memcached"]
     */
    public function testEachKindOfServerDecides(string $kind): void
    {
        $store = new Store(Server::lasting($kind)->url('on_error=raise'));
        $store->ping();
        $limiter = new Limiter('api', '3/hour', $store);
        $first = $limiter->consume("a \0{b}", 2);
        $this->assertSame([true, 1, false], [$first->allowed, $first->remaining, $first->degraded]);

        $refusal = consumeAll([[$limiter, 'other'], [$limiter, "a \0{b}", 2]]);
        $this->assertSame(['limited', 1], [$refusal->reason, $refusal->index]);
        $this->assertSame(0, $limiter->usage('other')[0]->used);

        $limiter->refund("a \0{b}", $first->cost, $first->at);
        $this->assertSame(0, $limiter->wait("a \0{b}", 3, timeout: 0)->remaining);
    }

    public function testMemcachedSaysThatItCantListKeys(): void
    {
        $limiter = new Limiter('api', '3/hour', Server::lasting('memcached')->url());
        $this->expectException(StoreException::class);
        $this->expectExceptionMessageMatches('/list/');
        iterator_to_array($limiter->keys());
    }

    public function testNothingShowsAPassword(): void
    {
        $url = preg_replace('/limiter:[^@]+/', 'limiter:opensesame', Server::lasting('secure')->url());
        $output = Process::program('secret', $url)->output;
        preg_match_all('/^caught (\S+)$/m', $output, $caught);
        $this->assertSame(
            [...array_fill(0, 6, 'Sluicegate\ConfigException'), 'TypeError', 'Sluicegate\StoreException'],
            $caught[1],
        );
        $this->assertMatchesRegularExpression('/^sluicegate: error: the store rediss:.*password/m', $output);
        $this->assertStringContainsString("->__construct('api', 'often', Object(SensitiveParameterValue))", $output);
        $this->assertStringNotContainsString('sesame', $output);
    }
}
