<?php

declare(strict_types=1);

namespace Sluicegate;

use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;

/**
 * Where limiters keep their counts.
 *
 * Stores and limiters are freed when they are collected or the request ends, and work in shutdown functions and
 * destructors. The package keeps one stream open to notice that end, so closing that stream closes them all.
 *
 * @phpstan-import-type RecordFields from Record
 * @phpstan-import-type StatsFields from Stats
 */
final class Store
{
    private readonly Handle $handle;

    /**
     * Opens a store. The same URL gives the same store again, in a later request too, except a
     * `memory://` with no name. It doesn't connect to a server: the first call does.
     *
     * @param string|null $url By default the one in SLUICEGATE_STORE, or else `shared://`.
     * @throws SluicegateException
     */
    public function __construct(#[\SensitiveParameter] ?string $url = null)
    {
        $url = Argument::setting('the URL', $url);
        $this->handle = Call::open('sluicegate_store_open', [$url], 'sluicegate_store_free');
    }

    /** The URL, with a shared file's path and without a password or options. */
    public function url(): string
    {
        return Call::text('sluicegate_store_url', $this->handle->id);
    }

    /**
     * Checks that the store answers.
     *
     * @throws StoreException
     */
    public function ping(): void
    {
        Call::run('sluicegate_store_ping', $this->handle->id);
    }

    /** How the store is doing. */
    public function stats(): Stats
    {
        /** @var StatsFields $stats */
        $stats = Call::json('sluicegate_store_stats', $this->handle->id);
        return new Stats($stats);
    }

    /**
     * What the store holds for a limiter's name and a key, if anything.
     *
     * @param string|int|\Stringable $key
     * @throws SluicegateException
     */
    public function inspect(string $name, mixed $key): ?Record
    {
        return $this->read('sluicegate_store_inspect', $name, $key);
    }

    /**
     * inspect(), which the local copy answers if the store fails and its policy is `local`.
     *
     * @internal
     * @throws SluicegateException
     */
    public function inspectOrRecall(string $name, string $key): ?Record
    {
        return $this->read('sluicegate_store_inspect_or_recall', $name, $key);
    }

    /**
     * Moves a `clock=manual` store's time forward.
     *
     * @throws ConfigException
     */
    public function advance(float $seconds): void
    {
        Call::run('sluicegate_store_advance', $this->handle->id, Argument::duration('the duration', $seconds));
    }

    /**
     * Sets a `clock=manual` store's time.
     *
     * @param int $microseconds Unix microseconds.
     * @throws ConfigException
     */
    public function setTime(mixed $microseconds): void
    {
        Call::run('sluicegate_store_set_time', $this->handle->id, Argument::time('the time', $microseconds));
    }

    /** @internal */
    public function handle(): Handle
    {
        return $this->handle;
    }

    private function read(string $function, string $name, mixed $key): ?Record
    {
        $name = Argument::setting('the name', $name);
        $key = Argument::key($key);
        /** @var RecordFields|null $record */
        $record = Call::json($function, $this->handle->id, $name, $key, \strlen($key));
        return $record === null ? null : new Record($record);
    }
}
