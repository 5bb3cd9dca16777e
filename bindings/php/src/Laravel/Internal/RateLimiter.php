<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Closure;
use Illuminate\Cache\NullStore;
use Illuminate\Cache\RateLimiter as LaravelLimiter;
use Illuminate\Cache\Repository;
use Illuminate\Container\Container;
use Sluicegate\Internal\Key;

/**
 * What stands behind the RateLimiter facade. Parameters are as loose as those of the methods they replace.
 *
 * It isn't final, or `RateLimiter::shouldReceive()` couldn't mock it.
 *
 * @internal
 */
class RateLimiter extends LaravelLimiter
{
    /** @param Closure(): Counters $counters Not called for naming limiters, which every `artisan` command does. */
    public function __construct(LaravelLimiter $original, private readonly Closure $counters)
    {
        parent::__construct(new Repository(new NullStore()));
        // By reference, as a provider that ran earlier may go on naming limiters on the original.
        $this->limiters = &$original->limiters;
    }

    /**
     * A queued job may hold the limiter. A store can't be written out, so the job gets its worker's.
     *
     * @return array{}
     */
    public function __serialize(): array
    {
        return [];
    }

    /** @param array{} $data */
    public function __unserialize(array $data): void
    {
        $app = Container::getInstance();
        self::__construct($app->make(LaravelLimiter::class), static fn (): Counters => $app->make(Counters::class));
    }

    public function attempt(mixed $key, mixed $maxAttempts, Closure $callback, mixed $decaySeconds = 60): mixed
    {
        $attempt = $this->begin([[$key, $maxAttempts, $decaySeconds, null, null]]);
        if ($attempt->refusedBy !== null) {
            return false;
        }
        try {
            // Versions differ in which results become `true`. With a cache that keeps nothing, that is all this does.
            return (new LaravelLimiter($this->cache))->attempt('', 1, $callback);
        } catch (\Throwable $error) {
            $attempt->refund(0);
            throw $error;
        }
    }

    /**
     * Counts one attempt against all the limits, or against none.
     *
     * @param array<array{mixed, mixed, mixed, string|null, string|null}> $limits Those of Counters::take(), unchecked.
     */
    public function begin(array $limits): Attempt
    {
        $normal = fn (array $limit): array => [
            $this->key($limit[0]),
            self::capacity($limit[1]),
            $this->seconds($limit[2]),
            $limit[3],
            $limit[4],
        ];
        return ($this->counters)()->take(array_map($normal, $limits));
    }

    public function tooManyAttempts(mixed $key, mixed $maxAttempts): bool
    {
        return ($this->counters)()->isFull($this->key($key), self::capacity($maxAttempts));
    }

    public function hit(mixed $key, mixed $decaySeconds = 60): int
    {
        return $this->increment($key, $decaySeconds);
    }

    public function increment(mixed $key, mixed $decaySeconds = 60, mixed $amount = 1): int
    {
        return ($this->counters)()->add($this->key($key), $this->seconds($decaySeconds), (int) $amount);
    }

    public function attempts(mixed $key): int
    {
        return ($this->counters)()->window($this->key($key))->used;
    }

    public function availableIn(mixed $key): int
    {
        return ($this->counters)()->secondsLeft($this->key($key));
    }

    public function resetAttempts(mixed $key): bool
    {
        $hadAny = $this->attempts($key) > 0;
        $this->clear($key);
        return $hadAny;
    }

    public function clear(mixed $key): void
    {
        ($this->counters)()->clear($this->key($key));
    }

    private function key(mixed $key): string
    {
        return Key::fit($this->cleanRateLimiterKey($key));
    }

    private function seconds(mixed $decay): int
    {
        return (int) $this->secondsUntil($decay);
    }

    /** Laravel refuses only while a window runs, so even a limit of 0 admits the attempt that starts one. */
    private static function capacity(mixed $maxAttempts): int
    {
        return (int) max(1, min(ceil((float) $maxAttempts), Counters::MOST));
    }
}
