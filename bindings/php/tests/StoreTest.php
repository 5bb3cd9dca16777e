<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{ConfigException, Limiter, Store, StoreException};
use Sluicegate\Tests\Harness\{Process, Scratch, Stores};

final class StoreTest extends TestCase
{
    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testItDescribesItselfAndItsRecords(string $url): void
    {
        $store = new Store($url);
        $store->ping();
        $store->setTime(1_000_000);
        $this->assertSame(strtok($url, '?'), $store->url());
        $this->assertNull($store->inspect('api', 7));

        $limiter = new Limiter('api', '5/minute', $store);
        $limiter->consume(7, 2);
        $store->advance(0.5);
        $limiter->block(7, 1);
        $record = $store->inspect('api', 7);
        $this->assertSame(2_500_000, $record->blockedUntil);
        $this->assertSame([[
            'algorithm' => 'sliding_log', 'aligned' => false, 'stepped' => false, 'period' => 60.0, 'used' => 2,
            'limit' => 5, 'expiresAt' => 61_000_000,
        ]], array_map('get_object_vars', $record->sections));

        $stats = $store->stats();
        if (str_starts_with($url, 'redis:')) {
            $this->assertSame([0, null, null, null], array_values(get_object_vars($stats)));
        } else {
            $this->assertSame([0, 1], [$stats->degraded, $stats->records]);
            $this->assertGreaterThan($stats->bytesUsed, $stats->size);
        }
    }

    public function testTheEnvironmentNamesTheDefaultStore(): void
    {
        $this->assertSame('memory://', (new Limiter('api', '1/s'))->store->url());
    }

    public function testAUrlGivesTheSameStoreAgain(): void
    {
        $url = Stores::shared();
        $this->assertTrue((new Limiter('api', '1/hour', $url))->consume('a')->allowed);
        $this->assertFalse((new Limiter('api', '1/hour', $url))->consume('a')->allowed);
    }

    public function testAFullStoreAnswersByEachLimitersPolicy(): void
    {
        $this->assertStringEndsWith(
            "raise: StoreException\ndeny: store_error, degraded\nallow: ok, degraded\nlocal: ok, degraded\n3\n",
            Process::program('full', 'shared://' . Scratch::folder() . '/store?size=64KB')->output,
        );
    }

    public function testADamagedFileIsAnExceptionAndNotACrash(): void
    {
        $path = Scratch::folder() . '/store';
        $limiter = new Limiter('api', '5/minute', "shared://$path?size=1MB", onError: 'raise');
        $limiter->consume('a');
        file_put_contents($path, str_repeat('x', filesize($path)));
        $this->expectException(StoreException::class);
        $this->expectExceptionMessage($path);
        $limiter->consume('a');
    }

    public function testAForeignFileIsNamedAndLeftAlone(): void
    {
        $path = Scratch::folder() . '/store';
        $contents = str_repeat('not a store ', 20_000);
        file_put_contents($path, $contents);
        $this->expectException(ConfigException::class);
        $this->expectExceptionMessage('is not a Sluicegate file');
        try {
            (new Store("shared://$path"))->ping();
        } finally {
            $this->assertSame($contents, file_get_contents($path));
        }
    }
}
