<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

/**
 * Keys for the frameworks' own limiters, which take any length, and often get a client's input.
 *
 * @internal
 */
final class Key
{
    /** The most bytes that the library takes. */
    private const LONGEST = 64 * 1024;
    /** The longest prefix that an override can have. */
    private const KEPT = 192;

    public static function fit(string $key): string
    {
        return \strlen($key) > self::LONGEST ? substr($key, 0, self::KEPT) . hash('sha256', $key) : $key;
    }
}
