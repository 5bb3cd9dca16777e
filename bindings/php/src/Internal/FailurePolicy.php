<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use Sluicegate\Decision;

/** @internal */
final class FailurePolicy
{
    /** Whether `on_error=allow` gave the decision. It says that nothing remains, which a framework takes for a refusal. */
    public static function wavedThrough(Decision $decision): bool
    {
        return $decision->degraded && $decision->allowed && $decision->remaining === 0 && $decision->resetAfter === 0.0;
    }
}
