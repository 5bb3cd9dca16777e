<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{ConfigException, InFlightLimiter, Limiter};

final class OverrideTest extends TestCase
{
    private const NOW = 1_800_000_000_000_000;

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testOverridesAreListedInspectedAndRemoved(string $url): void
    {
        $limiter = new Limiter('api', '1/minute', $url);
        $limiter->store->setTime(self::NOW);
        $limiter->setOverride('500/minute', key: 42, duration: 1.5, note: 'launch day');
        $limiter->setOverride('unlimited', all: true);
        $expected = [
            'kind' => 'key', 'pattern' => '42', 'limit' => '500/minute', 'note' => 'launch day',
            'setAt' => self::NOW, 'expiresAt' => self::NOW + 1_500_000,
        ];
        [$key, $all] = $limiter->overrides();
        $this->assertSame($expected, get_object_vars($key));
        $this->assertSame(['all', '', '', null], [$all->kind, $all->pattern, $all->note, $all->expiresAt]);
        $this->assertEquals($key, $limiter->store->inspect('api', 42)->overriddenBy);
        $this->assertSame([true, false], [$limiter->removeOverride(key: '42'), $limiter->removeOverride(key: 42)]);
    }

    public function testAnInFlightLimitIsANumberOrUnlimited(): void
    {
        $limiter = new InFlightLimiter('downloads', 1, store: 'memory://');
        $limiter->setOverride(8, key: "a\0b");
        $limiter->setOverride('unlimited', prefix: 'pro:');
        $limits = array_map(fn (string $key) => $limiter->acquire($key)->limit, ["a\0b", 'pro:', 'a']);
        $this->assertSame([8, 10_000, 1], $limits);
        $this->assertTrue($limiter->removeOverride(prefix: 'pro:'));
        $this->assertSame(['8'], array_column($limiter->overrides(), 'limit'));
    }

    public function testHeadersFollowAnOverride(): void
    {
        $limiter = new Limiter('api', '1/minute', 'memory://?clock=manual');
        foreach (['5/hour', '9/second; 3/day', 'unlimited', '0/minute'] as $rules) {
            $limiter->setOverride($rules, key: $rules);
            $expected = (new Limiter('api', $rules, 'memory://?clock=manual'))->consume('a')->headers();
            $this->assertSame($expected, $limiter->consume($rules)->headers(), $rules);
        }
    }

    public function testWhatIsWrongIsRefusedWithItsReason(): void
    {
        $rate = new Limiter('api', '1/minute', 'memory://');
        $slots = new InFlightLimiter('api', 1, store: 'memory://');
        $cases = [
            'and got none' => fn () => $rate->setOverride('5/s'),
            'and got key and all' => fn () => $rate->removeOverride(key: '', all: true),
            'not bool false' => fn () => $rate->setOverride('5/s', key: false),
            'all must be true or false' => fn () => $rate->setOverride('5/s', all: 'false'),
            'fortnight' => fn () => $rate->setOverride('5/fortnight', key: 'a'),
            'is not a network' => fn () => $rate->setOverride('5/s', network: 'office'),
            'the duration must be' => fn () => $rate->setOverride('5/s', key: 'a', duration: -1),
            'the note must not' => fn () => $rate->setOverride('5/s', key: 'a', note: "a\0"),
            "an int or 'unlimited'" => fn () => $slots->setOverride(2.5, key: 'a'),
        ];
        foreach ($cases as $words => $call) {
            try {
                $call();
                $this->fail("no error with: $words");
            } catch (ConfigException $exception) {
                $this->assertStringContainsString($words, $exception->getMessage());
            }
        }
        $this->assertSame([[], []], [$rate->overrides(), $slots->overrides()]);
    }
}
