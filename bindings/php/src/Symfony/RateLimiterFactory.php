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

/** Symfony's factory of rate limiters, on a Sluicegate store. It is exact without a lock. */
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
