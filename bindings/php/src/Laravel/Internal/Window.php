<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

/**
 * A key's count.
 *
 * @internal
 */
final class Window
{
    /** @param int|null $period The seconds that it lasts in all; null if none is running. */
    public function __construct(
        public readonly int $used,
        public readonly ?int $period,
    ) {
    }
}
