<?php

declare(strict_types=1);

namespace Sluicegate\Symfony;

use Sluicegate\Internal\Key;
use Sluicegate\Limiter;
use Sluicegate\Store;
use Sluicegate\Symfony\Internal\Factory;
use Sluicegate\Symfony\Internal\KeyLimiter;
use Sluicegate\Symfony\Internal\Policy;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\Policy\NoLimiter;
use Symfony\Component\RateLimiter\RateLimiterFactory as SymfonyFactory;
use Symfony\Component\RateLimiter\Storage\InMemoryStorage;

/**
 * Symfony's factory of rate limiters, on a Sluicegate store. It is exact without a lock.
 *
 * Besides the differences in the manual:
 * - getRetryAfter() is the first whole second in which the call would be accepted.
 * - A full bucket, or a sliding window that counts 0, is forgotten, so its intervals begin anew at the next hit.
 * - consume(0) changes nothing, isn't in the metrics, and is accepted unless the key is blocked or the failure policy
 *   refuses.
 * - Negative tokens are given back, up to the limit. A sliding window gives back only those of the current window.
 * - An `id` is 1 to 128 printable ASCII characters, an interval is at most 366 days, and an empty bucket must fill
 *   within 3,650 days.
 * - An `id` and a key are kept apart, where Symfony joins them with `-`. A key over 64 KiB is kept as its beginning and
 *   its SHA-256.
 * - `anchor_at` takes any interval up to a year, but not months mixed with days or hours. An offset or an abbreviation,
 *   such as `+05:30` or `CET`, has no summer time.
 * - For tests, use a store with `clock=manual` in place of ClockMock.
 *
 * Under an override, getLimit() and the other answers follow it. More tokens than it allows are refused:
 * getRetryAfter() is then one configured interval away, and reserve() throws MaxWaitDurationExceededException. Under
 * `unlimited` the limit is 10^12, and under a rule with `queue=`, consume() sleeps until its turn.
 */
final class RateLimiterFactory implements Factory
{
    private readonly ?Policy $policy;
    private readonly Limiter $limiter;

    /**
     * @param array{
     *     id: string,
     *     policy: 'token_bucket'|'fixed_window'|'sliding_window'|'no_limit',
     *     limit?: int,
     *     interval?: string,
     *     rate?: array{interval: string, amount?: int},
     *     anchor_at?: string|\DateTimeInterface|null,
     * } $config As for Symfony's factory. The `id` is the limiter's name.
     * @param Store|string|null $store A store or its URL; by default the one in SLUICEGATE_STORE, or else `shared://`.
     * @throws \LogicException If the configuration is wrong.
     */
    public function __construct(array $config, #[\SensitiveParameter] Store|string|null $store = null)
    {
        Policy::checkOptions($config);
        // What else Symfony rejects is rejected with its own exceptions. It knows `anchor_at` only from 8.1.
        new SymfonyFactory(array_diff_key($config, ['anchor_at' => null]), new InMemoryStorage());

        $this->policy = $config['policy'] === 'no_limit' ? null : new Policy($config);
        if ($this->policy !== null) {
            $this->limiter = new Limiter((string) $config['id'], $this->policy->rule, $store);
        }
    }

    /** The limiter of one key. No key is the same as an empty one. */
    public function create(?string $key = null): LimiterInterface
    {
        return $this->policy === null
            ? new NoLimiter()
            : new KeyLimiter($this->limiter, $this->policy, Key::fit($key ?? ''));
    }
}
