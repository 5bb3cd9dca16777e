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
    private readonly int|false $process;

    /**
     * @param int|string|null $refusedBy The array key of the limit that refused it, if any did.
     * @param array<Closure(): void> $refunds By limit.
     * @param array<Closure(): Quota> $quotas By limit: the one that refused, or else each.
     */
    public function __construct(
        public readonly int|string|null $refusedBy,
        private readonly array $refunds = [],
        private readonly array $quotas = [],
    ) {
        $this->process = self::process();
    }

    /** Takes the attempt off one limit's count, except in a forked child: the attempt is its parent's. */
    public function refund(int|string $limit): void
    {
        if (isset($this->refunds[$limit]) && $this->process === self::process()) {
            $this->refunds[$limit]();
        }
    }

    /** Why the limit refused, or else what it has left now. */
    public function quota(int|string $limit): Quota
    {
        return $this->quotas[$limit]();
    }

    /** Some hosts list getmypid() in `disable_functions`. */
    private static function process(): int|false
    {
        return \function_exists('getmypid') ? getmypid() : false;
    }
}
