<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * How much of one rule a key has used.
 *
 * @phpstan-type UsageFields array{
 *     rule: string,
 *     limit: int,
 *     used: int,
 *     remaining: int,
 *     reset_after: int,
 * }
 */
final class Usage
{
    /** The rule's text. */
    public readonly string $rule;
    /** The rule's capacity. */
    public readonly int $limit;
    /** What is in use, rounded up. A charge or a reservation can take it past the limit. */
    public readonly int $used;
    /** What is left. */
    public readonly int $remaining;
    /** Seconds until nothing is in use. */
    public readonly float $resetAfter;

    /**
     * @internal It comes from Limiter::usage().
     * @param UsageFields $fields
     */
    public function __construct(array $fields)
    {
        $this->rule = $fields['rule'];
        $this->limit = $fields['limit'];
        $this->used = $fields['used'];
        $this->remaining = $fields['remaining'];
        $this->resetAfter = $fields['reset_after'] / 1e6;
    }
}
