<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{Limiter, Store};
use Sluicegate\Tests\Harness\{Process, Server, Stores};

use function Sluicegate\waitAll;

final class WaitTest extends TestCase
{
    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testItWaitsAsLongAsItTakesUnlessTheTimeoutIsTooShort(string $url): void
    {
        $limiter = new Limiter('api', '1/year', $url);
        $start = $limiter->consume('a')->at;
        $year = 365 * 86_400 * 1_000_000;
        $this->assertSame('limited', $limiter->wait('a', timeout: 60)->reason);
        $this->assertSame($start + $year, $limiter->wait('a')->at);
        $this->assertSame($start + 2 * $year, $limiter->wait('a', timeout: INF)->at);
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testWaitAllWaitsForItsSlowestItem(string $url): void
    {
        $store = new Store($url);
        $items = [[new Limiter('fast', '9/s', $store), 'a', 2], [new Limiter('slow', '1/minute', $store), 'a']];
        $start = waitAll($items)->at;
        $decision = waitAll($items, 60);
        $this->assertSame([true, 1, $start + 60_000_000], [$decision->allowed, $decision->index, $decision->at]);
    }

    public function testOnARealClockItSleepsUntilThereIsRoom(): void
    {
        $limiter = new Limiter('api', '1/20ms');
        $start = $limiter->consume('a')->at;
        $decision = $limiter->wait('a');
        $this->assertTrue($decision->allowed);
        $this->assertGreaterThanOrEqual($start + 20_000, $decision->at);
    }

    /**
     * @testWith ["throw", "shared"]
     *           ["exit", "shared"]
     *           ["fatal", "shared"]
     *           ["throw", "redis"]
     *           ["fatal", "redis"]
     */
    public function testASignalHandlerThatEndsAWaitRefundsIt(string $how, string $kind): void
    {
        $url = $kind === 'shared' ? Stores::shared() : Server::lasting($kind)->url();
        $this->assertStringStartsWith('2 while waiting', Process::program('interrupted', $url, $how)->output);
        $this->assertSame(0, (new Limiter('api', '1/hour queue=5', $url))->usage('a')[0]->used);
    }
}
