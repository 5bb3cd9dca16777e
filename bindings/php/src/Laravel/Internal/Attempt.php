<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Closure;

/**
 * The outcome of counting one attempt against some limits.
 *
 * @internal
 */
final class Attempt
{
    /**
     * @param int|string|null $refusedBy The array key of the limit that refused it, if any did.
     * @param array<Closure(): void> $refunds By limit.
     */
    public function __construct(public readonly int|string|null $refusedBy, private readonly array $refunds = [])
    {
    }

    /** Takes the attempt off one limit's count. */
    public function refund(int|string $limit): void
    {
        if (isset($this->refunds[$limit])) {
            $this->refunds[$limit]();
        }
    }
}
