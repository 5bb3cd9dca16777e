<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI;
use FFI\CData;

/**
 * A request for a slot, and then the lease that it got.
 *
 * A time limit or a signal handler can end the request just as the library returns a lease, which a worker
 * would then renew for ever. So the place where the lease will be has its owner before anything is asked.
 *
 * @internal
 */
final class PendingLease
{
    /** @var CData<CData> Points to room for one grant. */
    public readonly CData $grants;

    private readonly Handle $acquirer;

    public function __construct(Handle $limiter, string $key, int $timeout)
    {
        $ffi = Library::ffi();
        $this->grants = $grants = $ffi->new('sluicegate_grant[1]');
        $grants[0]->size = FFI::sizeof($grants);
        $free = static function (int $id) use ($ffi, $grants): void {
            // This waits for the store, where a release in the background would end with the process.
            $ffi->sluicegate_lease_release($grants[0]->lease, null, null);
            $ffi->sluicegate_acquirer_free($id);
        };
        $this->acquirer = Call::open('sluicegate_acquirer_new', [$limiter->id, $key, \strlen($key), $timeout], $free);
    }

    public function wait(): void
    {
        Call::finish('sluicegate_acquirer_step', $this->acquirer->id, $this->grants);
    }

    public function renew(): bool
    {
        $isLive = Library::ffi()->new('uint32_t[1]');
        Call::run('sluicegate_lease_renew', $this->grants[0]->lease, $isLive);
        return $isLive[0] === 1;
    }

    public function release(): void
    {
        $this->acquirer->close();
    }
}
