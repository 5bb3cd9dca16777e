<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Limiter;

use function Sluicegate\consumeAll;

final class LimiterTest extends TestCase
{
    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testADecisionKeepsItsFieldsAfterLaterCalls(string $url): void
    {
        $limiter = new Limiter('api', '3/minute', $url);
        $limiter->store->setTime(1_800_000_000_000_001);
        $decision = $limiter->consume('a', 2);
        $this->assertFalse($limiter->consume('a', 2)->allowed);
        $this->assertSame([
            'allowed' => true, 'reason' => 'ok', 'rule' => 0, 'limit' => 3, 'remaining' => 1, 'retryAfter' => 0.0,
            'resetAfter' => 60.0, 'delay' => 0.0, 'cost' => 2, 'at' => 1_800_000_000_000_001, 'degraded' => false,
            'index' => 0, 'limiter' => 'api',
        ], get_object_vars($decision));
    }

    public function testADecisionNamesTheLimiterThatDecided(): void
    {
        $wide = new Limiter('wide', '9/hour', 'memory://');
        $tight = new Limiter('tight', '1/hour', $wide->store);
        $items = [[$wide, 'a'], [$tight, 'a']];
        $decisions = [
            \Sluicegate\consumeAll($items),
            \Sluicegate\waitAll($items, 0),
            \Sluicegate\attemptAll($items)->decision,
            clone $tight->peek('a'),
        ];
        $this->assertSame(['tight', 'tight', 'tight', 'tight'], array_column($decisions, 'limiter'));
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testAnIntOrAStringableKeyMeansItsText(string $url): void
    {
        $limiter = new Limiter('api', '9/minute', $url);
        $limiter->consume(42);
        $limiter->consume('42');
        $limiter->consume(new \SplFileInfo('42'));
        consumeAll([[$limiter, 42]]);
        $limiter->consume(PHP_INT_MIN);
        $this->assertSame(4, $limiter->usage(42)[0]->used);
        $this->assertSame(0, $limiter->usage('042')[0]->used);
        $this->assertSame(1, $limiter->usage('-9223372036854775808')[0]->used);
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testKeysAreAnyBytesAndAreListedAsTheyCame(string $url): void
    {
        $limiter = new Limiter('api', '2/minute', $url);
        $keys = ['', 'a', "a\0", "a\0b", 'é', "\xfe", "\xff"];
        foreach ($keys as $key) {
            $this->assertSame(1, $limiter->consume($key)->remaining);
            $this->assertSame(0, consumeAll([[$limiter, $key]])->remaining);
        }
        $limiter->block("a\0b", 5);
        $this->assertEqualsCanonicalizing($keys, [...$limiter->keys()]);
        $this->assertSame(["a\0b"], [...$limiter->keys(blocked: true)]);
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testUsageDescribesEachRule(string $url): void
    {
        $limiter = new Limiter('api', '5/500ms; 10/s burst=20', $url);
        $limiter->consume('a', 2);
        $this->assertSame([
            ['rule' => '5/500ms', 'limit' => 5, 'used' => 2, 'remaining' => 3, 'resetAfter' => 0.5],
            ['rule' => '10/s burst=20', 'limit' => 20, 'used' => 2, 'remaining' => 18, 'resetAfter' => 0.2],
        ], array_map('get_object_vars', $limiter->usage('a')));
        $this->assertSame(['10/s burst=20', 20], [$limiter->rules()[1]->text, $limiter->rules()[1]->limit]);
    }

    public function testAShadowLimiterAllowsWhatItWouldRefuse(): void
    {
        $decision = (new Limiter('api', '0/minute', shadow: true))->consume('a');
        $this->assertSame([true, 'too_large', null], [$decision->allowed, $decision->reason, $decision->retryAfter]);
    }

    public function testDurationsRoundToTheNearestMicrosecond(): void
    {
        $limiter = new Limiter('api', '1/minute', 'memory://?clock=manual');
        foreach ([[1.0000004, 1.0], [1.0000006, 1.000001], [31_622_399.999999, 31_622_399.999999]] as [$given, $kept]) {
            $limiter->block('a', $given);
            $this->assertSame($kept, $limiter->peek('a')->retryAfter);
        }
    }

    public function testACloneAndAListingOutliveTheirLimiter(): void
    {
        $limiter = new Limiter('api', '2/minute');
        $limiter->consume('a');
        $clone = clone $limiter;
        $keys = $limiter->keys();
        unset($limiter);
        $this->assertSame(['a'], [...$keys]);
        unset($keys);
        $this->assertSame(0, $clone->consume('a')->remaining);
    }

    public function testCollectedObjectsLeaveNothingBehind(): void
    {
        $use = function (): void {
            $limiter = new Limiter('api', '9/minute', 'memory://collected', onError: 'deny');
            $limiter->wait('a', timeout: 0)->headers();
            $limiter->keys()->current();
        };
        array_map($use, range(1, 100));
        $before = memory_get_usage();
        array_map($use, range(1, 2000));
        $this->assertLessThan(10_000, memory_get_usage() - $before);
    }
}
