<?php

declare(strict_types=1);

namespace Sluicegate;

use FFI;
use FFI\CData;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\Items;
use Sluicegate\Internal\Library;
use Sluicegate\Internal\NotCopyable;

/**
 * Work that counts only if it fails, such as a login. Test `allowed`: in PHP any object is true.
 *
 * It is counted from its start. It fails if it is collected, or its request ends, before succeed() is called. Only the
 * first end does anything, and none is an error.
 */
final class Attempt
{
    use NotCopyable;

    /** Whether the work may go ahead. If not, nothing was counted. */
    public readonly bool $allowed;
    /** Why, and what is left. */
    public readonly Decision $decision;

    /** @var CData<int> Points to the pass. */
    private readonly CData $passes;
    private readonly Handle $owner;

    /** @internal Attempts come from Limiter::attempt() and attemptAll(). */
    public function __construct(Items $items)
    {
        $ffi = Library::ffi();
        $decisions = $ffi->new('sluicegate_decision[1]');
        $decisions[0]->size = FFI::sizeof($decisions);
        // As in PendingLease, the place where the pass will be has its owner before anything is asked.
        $this->passes = $passes = $ffi->new('intptr_t[1]');
        $this->owner = Handle::ofOurOwn(static function () use ($ffi, $passes): void {
            $ffi->sluicegate_pass_release($passes[0], null);
        });
        Call::run('sluicegate_items_attempt', $items->array, $items->count, $decisions, $passes);
        $this->decision = $items->decision($decisions[0]);
        $this->allowed = $this->decision->allowed;
    }

    /** Gives the cost back. */
    public function succeed(): void
    {
        $this->end(Library::ffi()->SLUICEGATE_SUCCEEDED);
    }

    /** Keeps the cost. If that has used up a rule with `block=`, the block starts. */
    public function fail(): void
    {
        $this->end(Library::ffi()->SLUICEGATE_FAILED);
    }

    private function end(int $outcome): void
    {
        Library::ffi()->sluicegate_pass_settle($this->passes[0], $outcome, null);
        $this->owner->close();
    }

    private static function notCopyable(): ConfigException
    {
        return new ConfigException(
            "an attempt belongs to one request, and can't be cloned or serialized: end it in that request",
        );
    }
}
