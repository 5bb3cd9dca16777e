<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Sluicegate\Decision;
use Sluicegate\Internal\FailurePolicy;

/**
 * What `throttle` tells a client about one limit.
 *
 * @internal
 */
final class Quota
{
    /** The override's limit; null under `unlimited`, or with no override. */
    public readonly ?int $limit;
    /** Seconds until a refused request may pass; null if no wait helps. */
    public readonly ?int $retryAfter;
    public readonly bool $isUnlimited;

    /** @param Decision $decision A refusal, or else a peek. */
    public function __construct(private readonly Decision $decision)
    {
        $this->isUnlimited = $decision->isOverridden() && $decision->limit === Counters::MOST;
        $this->limit = $decision->isOverridden() && !$this->isUnlimited ? $decision->limit : null;
        $this->retryAfter = match (true) {
            $decision->allowed => (int) ceil($decision->resetAfter),
            $decision->retryAfter === null => null,
            default => (int) ceil($decision->retryAfter),
        };
    }

    /** As in Laravel, it can be negative where limits share a key. */
    public function remaining(int $maxAttempts): int
    {
        return match (true) {
            !$this->decision->allowed => 0,
            FailurePolicy::wavedThrough($this->decision) => $maxAttempts,
            default => $maxAttempts - ($this->decision->limit - $this->decision->remaining),
        };
    }
}
