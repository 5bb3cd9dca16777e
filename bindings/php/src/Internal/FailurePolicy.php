<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use Sluicegate\Decision;

/** @internal */
final class FailurePolicy
{
    /**
     * Whether `on_error=allow` gave the decision. It says that nothing remains, which a framework takes for a refusal.
     *
     * A `consume` that takes the last of a fallback's limit looks the same, so ask this of a peek.
     */
    public static function wavedThrough(Decision $decision): bool
    {
        return $decision->degraded && $decision->allowed && $decision->remaining === 0;
    }
}
