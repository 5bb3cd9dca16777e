<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

/**
 * Runs a function at the very end of a request, even one that ends in a fatal error.
 *
 * PHP skips destructors after a fatal error, and later shutdown functions once one of them exits.
 * But it still closes streams, and only after all of those: so this is a stream, and stays open.
 * The exception is a request that runs out of memory while it is already shutting down.
 *
 * @internal
 */
final class RequestEnd
{
    private const SCHEME = 'sluicegate-request';

    /** @var resource|null PHP sets this on every stream wrapper. */
    public $context;

    /** @var resource|false */
    private static $stream = false;
    /** @var \Closure(): void */
    private static \Closure $function;

    /** @param \Closure(): void $function The only one of this request. */
    public static function call(\Closure $function): void
    {
        self::$function = $function;
        stream_wrapper_register(self::SCHEME, self::class);
        self::$stream = fopen(self::SCHEME . '://', 'r');
    }

    // phpcs:disable PSR1.Methods.CamelCapsMethodName -- PHP chooses these names.

    public function stream_open(): bool
    {
        return true;
    }

    /** Whatever lists the open streams, such as a debugger, asks this. */
    public function stream_eof(): bool
    {
        return true;
    }

    public function stream_close(): void
    {
        (self::$function)();
    }
}
