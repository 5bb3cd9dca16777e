<?php

declare(strict_types=1);

namespace Sluicegate;

use FFI;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\PendingLease;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\HasOverrides;
use Sluicegate\Internal\Library;
use Sluicegate\Internal\Overrides;

/**
 * Caps the work that goes on at once for each key. Those of one name on one store count together, in any
 * process and language.
 */
final class InFlightLimiter
{
    use HasOverrides;

    /** How many leases a key may have at once, unless it has an override. */
    public readonly int $limit;

    /** The store that keeps the leases. */
    public readonly Store $store;

    private readonly Handle $handle;

    /**
     * @param string $name From 1 to 128 printable ASCII characters.
     * @param int $limit From 0 to 10,000; to 256 on Memcached.
     * @param float $lease Seconds for which a dead or paused process keeps its slot. A live one's is renewed.
     * @param Store|string|null $store A store or its URL; by default the one in SLUICEGATE_STORE, or else `shared://`.
     * @param float|null $maxHold Seconds after which the library stops renewing a lease; null for never.
     * @param bool $shadow Whether to count as usual but allow every call.
     * @param 'local'|'allow'|'deny'|'raise'|null $onError What decides when the store fails; by default its own policy.
     * @throws SluicegateException
     */
    public function __construct(
        public readonly string $name,
        mixed $limit,
        mixed $lease = 30,
        #[\SensitiveParameter] Store|string|null $store = null,
        mixed $maxHold = null,
        mixed $shadow = false,
        ?string $onError = null,
    ) {
        Argument::setting('the name', $name);
        Argument::setting('onError', $onError);
        $this->limit = \is_int($limit) ? $limit : throw Argument::wrong('the limit must be an int', $limit);

        $buffers = [];
        $options = Library::ffi()->new('sluicegate_in_flight_options[1]');
        $options[0]->size = FFI::sizeof($options);
        $options[0]->shadow = (int) Argument::flag('shadow', $shadow);
        $options[0]->on_error = $onError === null ? null : Argument::pointer($onError, $buffers);
        $options[0]->lease = Argument::durationPointer('the lease time', $lease, $buffers);
        $options[0]->max_hold = $maxHold === null ? null : Argument::durationPointer('maxHold', $maxHold, $buffers);

        $this->store = $store instanceof Store ? $store : new Store($store);
        $arguments = [$name, $limit, $this->store->handle()->id, $options];
        $this->handle = Call::open('sluicegate_in_flight_limiter_new', $arguments, 'sluicegate_in_flight_limiter_free');
    }

    /**
     * Takes one of the key's slots, sleeping up to the timeout for one. Keep the lease in a variable for
     * as long as the work lasts: collecting it frees the slot.
     *
     * @param string|int|\Stringable $key
     * @param float|null $timeout Seconds; null or INF for as long as it takes.
     * @throws SluicegateException
     */
    public function acquire(mixed $key, mixed $timeout = 0): Lease
    {
        $pending = new PendingLease($this->handle, Argument::key($key), Argument::timeout('the timeout', $timeout));
        try {
            $pending->wait();
            return new Lease($pending, $this->name);
        } catch (\Throwable $exception) {
            // A signal handler may throw just as a slot is granted, and its trace would keep the pending.
            $pending->release();
            throw $exception;
        }
    }

    /**
     * Gives some keys another limit, in every process. Name exactly one of `key`, `network`, `prefix` and `all`.
     *
     * @param int|'unlimited' $limit How many leases each of them may have at once.
     * @param string|int|\Stringable|null $key
     * @param string|null $network Such as "10.0.0.0/8", for the keys that are addresses in it.
     * @param string|null $prefix For the keys that begin with it.
     * @param bool $all For every key that has no other override.
     * @param float|null $duration Seconds; null for until it is removed.
     * @param string|null $note Why, for whoever lists the overrides.
     * @throws SluicegateException
     */
    public function setOverride(
        mixed $limit,
        mixed $key = null,
        ?string $network = null,
        ?string $prefix = null,
        mixed $all = false,
        mixed $duration = null,
        ?string $note = null,
    ): void {
        $text = \is_int($limit) || $limit === 'unlimited'
            ? (string) $limit
            : throw Argument::wrong("the limit must be an int or 'unlimited'", $limit);
        $target = ['key' => $key, 'network' => $network, 'prefix' => $prefix, 'all' => $all];
        Overrides::set($this->handle, $target, $text, $duration, $note);
    }

    /** @internal */
    public function handle(): Handle
    {
        return $this->handle;
    }
}
