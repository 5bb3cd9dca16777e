<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use Sluicegate\ConfigException;

/**
 * Owns one of the library's handles, and frees it when it is collected or when the request ends.
 *
 * @internal
 */
final class Handle
{
    /** @var array<int|string, string|\Closure(int): void> What frees each open handle. */
    private static array $open = [];
    private static int $lastOwnId = 0;
    private static bool $watching = false;
    private static bool $shuttingDown = false;

    /** @param string|\Closure(int): void $free The name of the library's function that frees it, or one of ours. */
    public function __construct(public readonly int|string $id, string|\Closure $free)
    {
        self::$open[$id] = $free;
        if (!self::$watching) {
            self::$watching = true;
            register_shutdown_function(static function (): void {
                self::$shuttingDown = true;
            });
            RequestEnd::call(static function (): void {
                array_map(self::free(...), array_keys(self::$open));
            });
        }
    }

    /**
     * Owns what has no handle yet. Its id is a string, as none of the library's is.
     *
     * @param \Closure(): void $free
     */
    public static function ofOurOwn(\Closure $free): self
    {
        return new self('own ' . ++self::$lastOwnId, $free);
    }

    public function __destruct()
    {
        // At shutdown PHP destroys objects that are still in use, perhaps by a later destructor. It does
        // that from no function, whereas what a function lets go of is really finished with.
        if (!self::$shuttingDown || \count(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 2)) > 1) {
            $this->close();
        }
    }

    public function close(): void
    {
        self::free($this->id);
    }

    /** @return array<never> */
    public function __serialize(): array
    {
        throw self::notPortable();
    }

    /** @param array<mixed> $data */
    public function __unserialize(array $data): void
    {
        throw self::notPortable();
    }

    private static function free(int|string $id): void
    {
        $free = self::$open[$id] ?? null;
        if ($free !== null) {
            \is_string($free) ? Library::ffi()->$free($id) : $free($id);
            unset(self::$open[$id]);
            // A waiter's refund or a lease's release may be the first call to find the store down, or back.
            Log::flush();
        }
    }

    private static function notPortable(): ConfigException
    {
        return new ConfigException(
            "a store, a limiter or a decision belongs to one process, and can't be serialized: "
            . "keep the limiter's settings or the decision's fields instead",
        );
    }
}
