<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * What a store holds for one name and key.
 *
 * @phpstan-type RecordFields array{
 *     blocked_until: int|null,
 *     sections: list<SectionFields>,
 * }
 * @phpstan-import-type SectionFields from Section
 */
final class Record
{
    /** When a running block ends, in Unix microseconds. */
    public readonly ?int $blockedUntil;
    /** @var list<Section> The live sections. */
    public readonly array $sections;

    /**
     * @internal It comes from Store::inspect().
     * @param RecordFields $fields
     */
    public function __construct(array $fields)
    {
        $this->blockedUntil = $fields['blocked_until'];
        $this->sections = array_map(
            static fn (array $section): Section => new Section($section),
            $fields['sections'],
        );
    }
}
