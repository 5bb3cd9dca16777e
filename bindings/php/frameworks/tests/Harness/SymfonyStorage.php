<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks\Harness;

use Symfony\Component\RateLimiter\LimiterStateInterface;
use Symfony\Component\RateLimiter\Storage\StorageInterface;

/** Storage that can be cloned, and expires nothing: Symfony 5.4's expiry loses state that still matters. */
final class SymfonyStorage implements StorageInterface
{
    /** @var array<string, LimiterStateInterface> */
    private array $states = [];

    public function save(LimiterStateInterface $limiterState): void
    {
        $this->states[$limiterState->getId()] = clone $limiterState;
    }

    public function fetch(string $limiterStateId): ?LimiterStateInterface
    {
        return isset($this->states[$limiterStateId]) ? clone $this->states[$limiterStateId] : null;
    }

    public function delete(string $limiterStateId): void
    {
        unset($this->states[$limiterStateId]);
    }
}
