<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * What a store holds for one name and key.
 *
 * @phpstan-type RecordFields array{
 *     blocked_until: int|null,
 *     sections: list<SectionFields>,
 *     last_block: int,
 *     overridden_by: OverrideFields|null,
 * }
 * @phpstan-import-type OverrideFields from Override
 * @phpstan-import-type SectionFields from Section
 */
final class Record
{
    /** When a running block ends, in Unix microseconds. */
    public readonly ?int $blockedUntil;
    /** @var list<Section> The live sections. */
    public readonly array $sections;
    /** The seconds of the key's last block under `block_max=`, which the next one doubles; 0 for none. */
    public readonly float $lastBlock;
    /** The override that the key is under. */
    public readonly ?Override $overriddenBy;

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
        $this->lastBlock = $fields['last_block'] / 1e6;
        $this->overriddenBy = $fields['overridden_by'] === null ? null : new Override($fields['overridden_by']);
    }
}
