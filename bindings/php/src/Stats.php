<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * A store's health. The figures about its table are null for a server, and while it can't give them.
 *
 * @phpstan-type StatsFields array{
 *     degraded: int,
 *     records: int|null,
 *     bytes_used: int|null,
 *     size: int|null,
 * }
 */
final class Stats
{
    /** How many of this process's decisions came from the failure policy. */
    public readonly int $degraded;
    /** The records in the table, with expired ones that have not been reclaimed yet. */
    public readonly ?int $records;
    /** The bytes that those records and their index take. */
    public readonly ?int $bytesUsed;
    /** The table's size in bytes. */
    public readonly ?int $size;

    /**
     * @internal It comes from Store::stats().
     * @param StatsFields $fields
     */
    public function __construct(array $fields)
    {
        $this->degraded = $fields['degraded'];
        $this->records = $fields['records'];
        $this->bytesUsed = $fields['bytes_used'];
        $this->size = $fields['size'];
    }
}
