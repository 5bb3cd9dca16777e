<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use PHPUnit\Framework\TestCase;
use Sluicegate\Store;
use Sluicegate\Symfony\RateLimiterFactory;
use Sluicegate\Tests\Frameworks\Harness\Outcome;
use Sluicegate\Tests\Frameworks\Harness\SymfonyClock;
use Sluicegate\Tests\Frameworks\Harness\SymfonyStorage;
use Sluicegate\Tests\Harness\Stores;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\RateLimit;
use Symfony\Component\RateLimiter\RateLimiterFactory as SymfonyFactory;

/** Makes the same random calls on the adapter and on the real component. */
final class SymfonyComparisonTest extends TestCase
{
    private const INTERVALS = ['7 seconds' => 7, '1 minute' => 60, '1 hour 30 minutes' => 5400, '2 weeks' => 1209600];
    /** Seconds: more than the error in Symfony's floating-point times. */
    private const MOMENT = 0.00001;

    private Store $store;
    private SymfonyStorage $storage;
    private array $config;
    private int $interval;
    private string $key;
    private string $where;

    public function testATokenBucketAnswersAsSymfonysDoes(): void
    {
        $this->compare('token_bucket');
    }

    public function testAFixedWindowAnswersAsSymfonysDoes(): void
    {
        $this->compare('fixed_window');
    }

    public function testASlidingWindowAnswersAsSymfonysDoes(): void
    {
        $this->compare('sliding_window');
    }

    private function compare(string $policy): void
    {
        $urls = array_column(Stores::each(), 0);
        for ($seed = 0; $seed < 12; $seed++) {
            mt_srand($seed);
            $this->store = SymfonyClock::start($urls[$seed] ?? $urls[0]);
            $this->storage = new SymfonyStorage();
            $interval = array_rand(self::INTERVALS);
            $this->interval = self::INTERVALS[$interval];
            $this->config = ['id' => 'api', 'policy' => $policy, 'limit' => mt_rand(1, 12), 'interval' => $interval];
            $this->config['rate'] = ['interval' => $interval] + ($seed % 3 ? ['amount' => mt_rand(1, 15)] : []);
            $factory = new RateLimiterFactory($this->config, $this->store);
            for ($step = 0; $step < 150; $step++) {
                $this->where = "$policy, seed $seed, step $step";
                $this->key = 'user_' . mt_rand(1, 2);
                $this->store->advance(mt_rand(1, $this->interval * [1_000, 100_000, 700_000][mt_rand(0, 2)]) / 1e6);
                $this->call($factory->create($this->key), mt_rand(1, mt_rand(1, $this->config['limit'])));
            }
        }
    }

    private function call(LimiterInterface $ours, int $tokens): void
    {
        $theirs = $this->theirs();
        $choice = mt_rand(0, 19);
        if ($choice === 0) {
            $ours->reset();
            $theirs->reset();
        } elseif ($choice === 1) {
            $this->compareTooMany($ours, $theirs, $this->config['limit'] + $tokens);
        } elseif ($choice < 4) {
            $this->compareLook($ours->consume(0));
        } elseif ($choice < 6) {
            $this->compareReservation($ours, $theirs, $tokens);
        } elseif ($choice < 8) {
            try {
                $answer = $ours->reserve($tokens, 0)->getRateLimit();
                $this->assertTrue($answer->isAccepted(), $this->where);
            } catch (MaxWaitDurationExceededException $exception) {
                $answer = $exception->getRateLimit();
                $this->assertFalse($answer->isAccepted(), $this->where);
            }
            $this->compareAnswers($answer, $theirs->consume($tokens), $tokens);
        } else {
            $this->compareAnswers($ours->consume($tokens), $theirs->consume($tokens), $tokens);
        }
    }

    /** Symfony's limiter. An unused one is reset, since only Symfony remembers where its intervals began. */
    private function theirs(): LimiterInterface
    {
        $limiter = (new SymfonyFactory($this->config, $this->storage))->create($this->key);
        if ($this->trial($this->config['limit'], SymfonyClock::now())->isAccepted()) {
            $limiter->reset();
        }
        return $limiter;
    }

    /** What Symfony would answer at a time. */
    private function trial(int $tokens, float $time): RateLimit
    {
        $now = SymfonyClock::now();
        $this->store->setTime((int) round($time * 1e6));
        $answer = (new SymfonyFactory($this->config, clone $this->storage))->create($this->key)->consume($tokens);
        $this->store->setTime((int) round($now * 1e6));
        return $answer;
    }

    private function compareAnswers(RateLimit $ours, RateLimit $theirs, int $tokens): void
    {
        $this->assertSame(
            [$theirs->isAccepted(), max(0, $theirs->getRemainingTokens()), $theirs->getLimit()],
            [$ours->isAccepted(), $ours->getRemainingTokens(), $ours->getLimit()],
            $this->where,
        );
        $this->checkRetry($ours, $ours->isAccepted() ? 1 : $tokens);
        if (Kernel::VERSION_ID >= 70400 && $this->config['policy'] !== 'token_bucket') {
            $this->assertEquals($theirs->getRetryAfter(), $ours->getRetryAfter(), $this->where);
        }
    }

    private function compareLook(RateLimit $ours): void
    {
        $remaining = max(0, $this->trial(0, SymfonyClock::now())->getRemainingTokens());
        $this->assertSame([true, $remaining], [$ours->isAccepted(), $ours->getRemainingTokens()], $this->where);
        $this->checkRetry($ours, 1);
    }

    /** Symfony's retry times differ between its versions. Ours is the first second in which it would accept. */
    private function checkRetry(RateLimit $ours, int $tokens): void
    {
        $retry = $ours->getRetryAfter()->getTimestamp();
        $now = SymfonyClock::now();
        $this->assertGreaterThanOrEqual((int) $now, $retry, $this->where);
        $this->assertTrue($this->trial($tokens, max($retry, $now))->isAccepted(), $this->where);
        if ($retry > $now) {
            $this->assertFalse($this->trial($tokens, max($retry - 1, $now))->isAccepted(), $this->where);
        }
    }

    private function compareTooMany(LimiterInterface $ours, LimiterInterface $theirs, int $tokens): void
    {
        if (Kernel::VERSION_ID < 60400 && $this->config['policy'] === 'sliding_window') {
            $this->assertFalse($theirs->consume($tokens)->isAccepted());
            $theirs = (new SymfonyFactory(['policy' => 'fixed_window'] + $this->config, $this->storage))->create();
        }
        foreach (['consume', 'reserve'] as $method) {
            $expected = Outcome::of(fn () => $theirs->$method($tokens));
            $this->assertSame($expected, Outcome::of(fn () => $ours->$method($tokens)), $this->where);
        }
    }

    private function compareReservation(LimiterInterface $ours, LimiterInterface $theirs, int $tokens): void
    {
        $before = SymfonyClock::now();
        $reservation = $ours->reserve($tokens);
        $time = $reservation->getTimeToAct();
        if ($time > $before) {
            $this->assertFalse($this->trial($tokens, max($time - self::MOMENT, $before))->isAccepted(), $this->where);
        }
        $this->assertTrue($this->trial($tokens, $time + self::MOMENT)->isAccepted(), $this->where);

        if ($this->config['policy'] === 'token_bucket') {
            [$expected, $actual] = [$theirs->reserve($tokens)->getRateLimit(), $reservation->getRateLimit()];
            $this->assertSame(
                [$before, $expected->isAccepted(), $expected->getRemainingTokens()],
                [SymfonyClock::now(), $actual->isAccepted(), $actual->getRemainingTokens()],
                $this->where,
            );
        } else {
            $this->assertSame($time, SymfonyClock::now(), "$this->where: it has waited");
            // Symfony's windows include their last instant, but a new one must start when ours did.
            if ($this->trial($this->config['limit'], $time + self::MOMENT)->isAccepted()) {
                $theirs->reset();
            } else {
                $this->store->advance(self::MOMENT);
            }
            $this->assertTrue($theirs->consume($tokens)->isAccepted(), $this->where);
        }
    }
}
