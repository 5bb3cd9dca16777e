<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use Sluicegate\ConfigException;

/**
 * Forbids cloning and serializing an object that holds something in a store.
 *
 * @internal
 */
trait NotCopyable
{
    public function __clone()
    {
        throw self::notCopyable();
    }

    /** @return array<never> */
    public function __serialize(): array
    {
        throw self::notCopyable();
    }

    /** @param array<mixed> $data */
    public function __unserialize(array $data): void
    {
        throw self::notCopyable();
    }

    /** Says why, and what to do instead. */
    abstract private static function notCopyable(): ConfigException;
}
