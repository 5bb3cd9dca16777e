<?php

declare(strict_types=1);

namespace Sluicegate;

use Sluicegate\Internal\Library;
use Sluicegate\Internal\NotCopyable;
use Sluicegate\Internal\PendingLease;

/**
 * Whether work may go ahead, and the slot that it holds. Test `allowed`: in PHP any object is true.
 *
 * The library renews it until it is released, or collected, or its request ends.
 *
 * Renewal continues while PHP is busy or blocked. At the end of a request, the lease is released after your shutdown
 * functions and destructors, even after `exit`, a fatal error or a client's abort.
 *
 * A worker that is killed, as by `request_terminate_timeout`, keeps its slots on a server for the lease time. A worker
 * that runs out of memory while it shuts down keeps them until it exits, unless the limiter has a `maxHold`.
 */
final class Lease
{
    use NotCopyable;

    /** Whether the work may go ahead: the reason is `ok`, or the limiter is in shadow mode. */
    public readonly bool $allowed;
    /** Why: `ok`, `limited`, `too_large` for a limit of 0, `store_error`, or one added later. */
    public readonly string $reason;
    /** The key's limit: the limiter's, or that of an override. */
    public readonly int $limit;
    /** The key's free slots after the call. */
    public readonly int $remaining;
    /** Whether the store failed, so that the answer came from the failure policy. */
    public readonly bool $degraded;
    /** The name of the limiter that decided. */
    public readonly string $limiter;

    /** @internal Leases come from an InFlightLimiter. */
    public function __construct(private readonly PendingLease $pending, string $limiter)
    {
        $grant = $pending->grants[0];
        $this->allowed = $grant->allowed === 1;
        $this->reason = Library::ffi()->sluicegate_reason_name($grant->reason);
        $this->limit = $grant->limit;
        $this->remaining = $grant->remaining;
        $this->degraded = $grant->degraded === 1;
        $this->limiter = $limiter;
    }

    /**
     * Starts the lease time afresh. False if the lease was refused or released, or has run out.
     *
     * @throws StoreException Only under the policy `raise`.
     */
    public function renew(): bool
    {
        return $this->pending->renew();
    }

    /** Frees the slot. Doing so twice, late, or for a refused lease does nothing. */
    public function release(): void
    {
        $this->pending->release();
    }

    private static function notCopyable(): ConfigException
    {
        return new ConfigException(
            "a lease is one slot of one process, and can't be cloned or serialized: acquire another instead",
        );
    }
}
