<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * A limit that some of a limiter's keys have in place of the one in the code.
 *
 * @phpstan-type OverrideFields array{
 *     kind: string,
 *     pattern: string,
 *     limit: string,
 *     note: string,
 *     set_at: int,
 *     expires_at: int|null,
 * }
 */
final class Override
{
    /** Which keys it is for: `key`, `network`, `prefix` or `all`. */
    public readonly string $kind;
    /** The key, the network or the prefix; empty for `all`. Bytes that aren't UTF-8 are replaced. */
    public readonly string $pattern;
    /** Rule text, an in-flight limiter's number of slots, or `unlimited`. */
    public readonly string $limit;
    /** Why it was set; empty if nobody said. */
    public readonly string $note;
    /** When it was set, in Unix microseconds. */
    public readonly int $setAt;
    /** When it ends, in Unix microseconds; null if it lasts until it is removed. */
    public readonly ?int $expiresAt;

    /**
     * @internal It comes from a limiter's overrides().
     * @param OverrideFields $fields
     */
    public function __construct(array $fields)
    {
        $this->kind = $fields['kind'];
        $this->pattern = $fields['pattern'];
        $this->limit = $fields['limit'];
        $this->note = $fields['note'];
        $this->setAt = $fields['set_at'];
        $this->expiresAt = $fields['expires_at'];
    }
}
