<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * A record's count for one algorithm and period.
 *
 * @phpstan-type SectionFields array{
 *     algorithm: string|null,
 *     aligned: bool,
 *     stepped: bool,
 *     period: int,
 *     used: int,
 *     limit: int|null,
 *     expires_at: int,
 * }
 */
final class Section
{
    /** The algorithm that last wrote it; null for one of a later release. */
    public readonly ?string $algorithm;
    /** Whether it is a window with `align=`. */
    public readonly bool $aligned;
    /** Whether it is a bucket with `refill=step`. */
    public readonly bool $stepped;
    /** The period, in seconds. */
    public readonly float $period;
    /** What is in use, rounded up. */
    public readonly int $used;
    /** The limit that it was last counted against; null if that isn't known, or there is none. */
    public readonly ?int $limit;
    /** When nothing is in use, in Unix microseconds. */
    public readonly int $expiresAt;

    /**
     * @internal It comes from Store::inspect().
     * @param SectionFields $fields
     */
    public function __construct(array $fields)
    {
        $this->algorithm = $fields['algorithm'];
        $this->aligned = $fields['aligned'];
        $this->stepped = $fields['stepped'];
        $this->period = $fields['period'] / 1e6;
        $this->used = $fields['used'];
        $this->limit = $fields['limit'];
        $this->expiresAt = $fields['expires_at'];
    }
}
