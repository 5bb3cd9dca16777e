<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use PHPUnit\Framework\TestCase;
use Sluicegate\ConfigException;
use Sluicegate\Limiter;
use Sluicegate\Store;
use Sluicegate\Symfony\RateLimiterFactory;
use Sluicegate\Tests\Frameworks\Harness\Outage;
use Sluicegate\Tests\Frameworks\Harness\Outcome;
use Sluicegate\Tests\Frameworks\Harness\SymfonyClock;
use Sluicegate\Tests\Frameworks\Harness\SymfonyStorage;
use Sluicegate\Tests\Harness\Server;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\RateLimiterFactory as SymfonyFactory;
use Symfony\Component\RateLimiter\RateLimiterFactoryInterface;

final class SymfonyTest extends TestCase
{
    private const WINDOW = ['id' => 'api', 'policy' => 'fixed_window', 'limit' => 2, 'interval' => '1 minute'];
    private const BUCKET = ['id' => 'api', 'policy' => 'token_bucket', 'limit' => 2, 'rate' => ['interval' => '1 min']];

    private Store $store;

    protected function setUp(): void
    {
        $this->store = SymfonyClock::start();
    }

    public function testItIsSymfonysKindOfFactoryWhereThereIsOne(): void
    {
        $factory = new RateLimiterFactory(self::WINDOW, $this->store);
        $this->assertSame(Kernel::VERSION_ID >= 70300, $factory instanceof RateLimiterFactoryInterface);
    }

    public function testNoLimitIsSymfonysOwn(): void
    {
        [$ours, $theirs] = $this->both(['id' => 'api', 'policy' => 'no_limit']);
        $this->assertInstanceOf($theirs::class, $ours);
        $this->assertTrue($ours->consume(PHP_INT_MAX)->isAccepted());
    }

    public function testTheIdIsTheNameUnderWhichOtherLimitersCountAndBlock(): void
    {
        [$ours] = $this->both(self::WINDOW);
        $native = new Limiter('api', '2/minute fixed_window', $this->store);
        $native->consume('key');
        $this->assertSame(1, $ours->consume(0)->getRemainingTokens());
        $native->block('key', 10);
        $this->assertSame([false, false], [$ours->consume(0)->isAccepted(), $ours->consume()->isAccepted()]);
    }

    public function testIdsAndKeysDoNotRunTogether(): void
    {
        (new RateLimiterFactory(['id' => 'a-b'] + self::WINDOW, $this->store))->create('c')->consume(2);
        $other = new RateLimiterFactory(['id' => 'a'] + self::WINDOW, $this->store);
        $this->assertTrue($other->create('b-c')->consume(2)->isAccepted());
        $other->create()->consume(2);
        $this->assertFalse($other->create('')->consume()->isAccepted());
    }

    public function testAKeyMayHaveAnyLength(): void
    {
        $factory = new RateLimiterFactory(self::WINDOW, $this->store);
        $left = fn (string $end): int
            => $factory->create(str_repeat('x', 65536) . $end)->consume()->getRemainingTokens();
        $this->assertSame([1, 1, 1, 0], array_map($left, ['', 'a', 'b', 'a']));
    }

    public function testAMonthIsAlwaysThirtyDaysAndAYear365(): void
    {
        $cases = [['1 month', 0, 30, 30], ['1 month', 30, 30, 31], ['1 year', 0, 365, 365], ['1 year', 365, 365, 366]];
        foreach ($cases as [$interval, $daysLater, $ourDays, $theirDays]) {
            $this->store = SymfonyClock::start();
            $this->store->advance($daysLater * 86400);
            $days = function (LimiterInterface $limiter): int {
                $limiter->consume(2);
                return (int) round(($limiter->consume()->getRetryAfter()->format('U') - SymfonyClock::now()) / 86400);
            };
            $limiters = $this->both(['interval' => $interval] + self::WINDOW);
            $this->assertSame([$ourDays, $theirDays], array_map($days, $limiters), $interval);
        }
    }

    public function testAnAnchoredWindowEndsByTheAnchorsCalendar(): void
    {
        $cases = [
            ['1 month', '2026-01-05', '2030-04-05T00:00Z'],
            ['1 month', '2040-01-05 09:30 Europe/Berlin', '2030-04-05T09:30+02:00'],
            ['1 month', new \DateTime('2026-01-05', new \DateTimeZone('America/New_York')), '2030-04-05T00:00-04:00'],
            ['1 month', '2026-01-05 00:00 CET', '2030-04-05T00:00+01:00'],
            ['1 month', '2026-01-05T00:00-08:00', '2030-04-05T00:00-08:00'],
            ['1 month', '2026-03-01T00:00+05:30', '2030-05-01T00:00+05:30'],
            ['1 month', '2026-02-28T23:45-03:30', '2030-04-28T23:45-03:30'],
            ['1 month', '2026-01-31', '2030-04-30T00:00Z'],
            ['3 months', '@0', '2030-07-01T00:00Z'],
            ['1 year', '2026-02-01', '2031-02-01T00:00Z'],
            ['2 weeks', '2030-03-27', '2030-04-10T00:00Z'],
        ];
        $zone = date_default_timezone_get();
        date_default_timezone_set('Asia/Tokyo');
        try {
            foreach ($cases as $key => [$interval, $anchor, $end]) {
                $config = ['interval' => $interval, 'anchor_at' => $anchor] + self::WINDOW;
                $limit = (new RateLimiterFactory($config, $this->store))->create("$key")->consume(2);
                $this->assertEquals(new \DateTimeImmutable($end), $limit->getRetryAfter(), "case $key");
            }
        } finally {
            date_default_timezone_set($zone);
        }
    }

    public function testALimiterFollowsItsKeysOverride(): void
    {
        // The tokens to consume, and then whether they are accepted, the limit, what remains and the wait.
        $cases = [
            '5/hour' => [[4, true, 5, 1, 0], [2, false, 5, 1, 3600], [-4, true, 5, 5, 0], [6, false, 5, 5, 60]],
            '9/second; 3/day' => [[3, true, 3, 0, 86400]],
            '0/minute' => [[1, false, 0, 0, 60], [0, false, 0, 0, 60]],
            'unlimited' => [[1000, true, 10 ** 12, 10 ** 12, 0]],
        ];
        foreach ($cases as $rules => $steps) {
            (new Limiter('api', 'unlimited', $this->store))->setOverride($rules, key: $rules);
            $limiter = (new RateLimiterFactory(self::WINDOW, $this->store))->create($rules);
            foreach ($steps as $step) {
                $it = $limiter->consume($step[0]);
                $wait = max(0, (int) ($it->getRetryAfter()->getTimestamp() - SymfonyClock::now()));
                $answer = [$step[0], $it->isAccepted(), $it->getLimit(), $it->getRemainingTokens(), $wait];
                $this->assertSame($step, $answer, $rules);
            }
        }
    }

    public function testAReservationFollowsAnOverrideOfAnotherAlgorithm(): void
    {
        $operator = new Limiter('api', 'unlimited', $this->store);
        [$ours] = $this->both(self::BUCKET);
        $operator->setOverride('3/hour', key: 'key');
        $ours->consume(3);
        $this->assertSame(SymfonyClock::START + 3600, $ours->reserve(3)->getTimeToAct());
        $operator->setOverride('0/minute', key: 'key');
        $this->expectException(MaxWaitDurationExceededException::class);
        $this->expectExceptionMessage("than the key's override allows (0)");
        $ours->reserve();
    }

    public function testAFullBucketStartsItsIntervalAtTheNextHit(): void
    {
        $limiters = $this->both(self::BUCKET);
        foreach ([[1, 90], [2, 40]] as [$tokens, $seconds]) {
            array_map(fn (LimiterInterface $limiter) => $limiter->consume($tokens), $limiters);
            $this->store->advance($seconds);
        }
        $this->assertSame([false, true], array_map(fn ($limiter) => $limiter->consume()->isAccepted(), $limiters));
    }

    public function testABucketsWaitCountsTheTimeSinceItsLastRefill(): void
    {
        $limiters = $this->both(self::BUCKET);
        array_map(fn (LimiterInterface $limiter) => $limiter->consume(2), $limiters);
        $this->store->advance(45);
        $this->assertSame([15.0, 60.0], array_map(fn ($limiter) => $limiter->reserve()->getWaitDuration(), $limiters));
    }

    public function testAReservationBeyondMaxTimeTakesNothingAndDoesNotWait(): void
    {
        foreach ([self::BUCKET, self::WINDOW] as $config) {
            $this->store = SymfonyClock::start();
            [$ours, $theirs] = $this->both($config);
            $ours->consume(2);
            $theirs->consume(2);
            foreach ([59.0, -1.0] as $maxTime) {
                try {
                    $ours->reserve(1, $maxTime);
                    $this->fail('it was reserved');
                } catch (MaxWaitDurationExceededException $exception) {
                    $retry = $exception->getRateLimit()->getRetryAfter()->getTimestamp();
                    $this->assertSame((int) ceil(SymfonyClock::START + 60), $retry);
                }
            }
            $this->assertSame(Outcome::of(fn () => $theirs->reserve(1, 9)), Outcome::of(fn () => $ours->reserve(1, 9)));
            $this->assertSame(SymfonyClock::START, SymfonyClock::now());
            $this->assertSame(SymfonyClock::START + 60, $ours->reserve(1, 60)->getTimeToAct());
            $this->assertGreaterThan(SymfonyClock::START + 60, $ours->reserve(2, PHP_INT_MAX)->getTimeToAct());
        }
    }

    public function testNegativeTokensAreGivenBackUpToTheLimit(): void
    {
        foreach ([self::BUCKET, self::WINDOW] as $config) {
            [$ours, $theirs] = $this->both($config);
            foreach ([2, -1] as $tokens) {
                $expected = $theirs->consume($tokens)->getRemainingTokens();
                $this->assertSame($expected, $ours->consume($tokens)->getRemainingTokens());
            }
            $this->assertSame(2, $ours->consume(PHP_INT_MIN)->getRemainingTokens());
        }
    }

    public function testWhatSymfonyRejectsIsRejectedInItsWords(): void
    {
        $faults = [['policy' => 'leaky'], ['limit' => '2'], ['interval' => 60], ['interval' => '1 ?']];
        foreach ([[], ...array_map(fn (array $fault): array => $fault + self::WINDOW, $faults)] as $config) {
            $expected = Outcome::of(fn () => new SymfonyFactory($config, new SymfonyStorage()));
            $this->assertIsString($expected);
            $this->assertSame($expected, Outcome::of(fn () => new RateLimiterFactory($config, $this->store)));
        }
    }

    public function testWhatCannotWorkIsRejectedAtOnce(): void
    {
        $cases = [
            '"limit" must be 1 or more, not int 0' => ['limit' => 0] + self::WINDOW,
            '"limit" must be 1 or more, not null' => array_diff_key(self::WINDOW, ['limit' => 0]),
            '"interval" is missing' => ['policy' => 'sliding_window'] + self::BUCKET,
            '"rate.interval" is missing' => ['policy' => 'token_bucket'] + self::WINDOW,
            "'0 seconds'" => ['interval' => '0 seconds'] + self::WINDOW,
            "'1 day noon'" => ['interval' => '1 day noon'] + self::WINDOW,
            "'3 weekdays'" => ['interval' => '3 weekdays'] + self::WINDOW,
            '366 days' => ['interval' => '2 years'] + self::WINDOW,
            'only for the policy "fixed_window"' => ['anchor_at' => '2026-01-05'] + self::BUCKET,
            "'not a date'" => ['anchor_at' => 'not a date'] + self::WINDOW,
            'DateTimeInterface' => ['anchor_at' => 1767571200] + self::WINDOW,
            'the offset +20:00' => ['anchor_at' => '2026-01-05T00:00+20:00'] + self::WINDOW,
            "'1 month 2 days'" => ['anchor_at' => '2026-01-05', 'interval' => '1 month 2 days'] + self::WINDOW,
            'support the option "burst"' => ['burst' => 1] + self::WINDOW,
            'support the option "rate.jitter"' => ['rate' => ['interval' => '1 min', 'jitter' => 1]] + self::BUCKET,
            'ASCII' => ['id' => 'é'] + self::WINDOW,
        ];
        foreach ($cases as $words => $config) {
            $outcome = Outcome::of(fn () => new RateLimiterFactory($config, $this->store));
            $this->assertStringStartsWith(ConfigException::class, $outcome);
            $this->assertStringContainsString($words, $outcome);
        }
    }

    public function testAFailedStoreAnswersByItsPolicy(): void
    {
        Outage::during(function (Server $server): void {
            $cases = [
                'allow' => [[true, 2], [true, 2], [true, 2], [true, 2]],
                'deny' => [[false, 0], [false, 0], [false, 0], [false, 0]],
                'local' => [[true, 2], [true, 1], [true, 0], [true, 0]],
            ];
            foreach ($cases as $policy => $expected) {
                foreach ([self::WINDOW, self::BUCKET] as $config) {
                    $factory = new RateLimiterFactory($config, $server->url("on_error=$policy"));
                    $limiter = $factory->create(bin2hex(random_bytes(8)));
                    $answers = array_map(function (int $tokens) use ($limiter): array {
                        $limit = $limiter->consume($tokens);
                        return [$limit->isAccepted(), $limit->getRemainingTokens()];
                    }, [0, 1, 1, 0]);
                    $this->assertSame($expected, $answers, $policy);
                }
            }
            $allowing = (new RateLimiterFactory(self::BUCKET, $server->url('on_error=allow')))->create();
            $this->assertSame(2, $allowing->reserve()->getRateLimit()->getRemainingTokens());
        });
    }

    /** @return array{LimiterInterface, LimiterInterface} Ours and Symfony's. */
    private function both(array $config): array
    {
        return [
            (new RateLimiterFactory($config, $this->store))->create('key'),
            (new SymfonyFactory($config, new SymfonyStorage()))->create('key'),
        ];
    }
}
