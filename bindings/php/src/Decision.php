<?php

declare(strict_types=1);

namespace Sluicegate;

use FFI;
use FFI\CData;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\HeaderLines;
use Sluicegate\Internal\Library;

/** Whether a call may go ahead, and what is left of the limit. Test `allowed`: in PHP any object is true. */
final class Decision
{
    /** Whether the call may go ahead: the reason is `ok`, or the limiter is in shadow mode. */
    public readonly bool $allowed;
    /** Why: `ok`, `limited`, `blocked`, `too_large`, `store_error`, or one added later. */
    public readonly string $reason;
    /** The deciding rule's position among the limiter's rules, or among those of the key's override. */
    public readonly int $rule;
    /** The deciding rule's capacity. */
    public readonly int $limit;
    /** What the deciding rule has left after the call. */
    public readonly int $remaining;
    /** Seconds until the same call is allowed: 0 when it was, and null when no wait helps. */
    public readonly ?float $retryAfter;
    /** Seconds until the deciding rule is unused, or a refusing block ends if later. */
    public readonly float $resetAfter;
    /** Seconds to hold an allowed call that a bucket has queued. A wait has slept them. */
    public readonly float $delay;
    /** What was taken: 0 for a refusal or a peek. */
    public readonly int $cost;
    /** The store's time in Unix microseconds, which Limiter::refund() takes. */
    public readonly int $at;
    /** Whether the store failed, so that the answer came from the failure policy. */
    public readonly bool $degraded;
    /** The deciding item's position in consumeAll(), waitAll() or attemptAll(); 0 for any other call. */
    public readonly int $index;
    /** The name of the limiter that decided. */
    public readonly string $limiter;

    /** Microseconds until more quota comes, for the headers. */
    private readonly int $moreAfter;
    /** Stands for an override's rules, for the headers; 0 under the limiter's own. */
    private readonly int $policy;

    /** @var array<int, string> The reasons met so far, by number. */
    private static array $reasons = [];

    /** @internal Decisions come from a Limiter. */
    public function __construct(CData $raw, private readonly Handle $handle, string $limiter)
    {
        $reason = $raw->reason;
        $retryAfter = $raw->retry_after;
        $this->allowed = $raw->allowed === 1;
        $this->reason = self::$reasons[$reason] ??= Library::ffi()->sluicegate_reason_name($reason);
        $this->rule = $raw->rule;
        $this->limit = $raw->limit;
        $this->remaining = $raw->remaining;
        $this->retryAfter = $retryAfter < 0 ? null : $retryAfter / 1e6;
        $this->resetAfter = $raw->reset_after / 1e6;
        $this->delay = $raw->delay / 1e6;
        $this->cost = $raw->cost;
        $this->at = $raw->at;
        $this->degraded = $raw->degraded === 1;
        $this->index = $raw->index;
        $this->limiter = $limiter;
        $this->moreAfter = $raw->more_after;
        $this->policy = $raw->policy;
    }

    /**
     * The HTTP response headers, by name.
     *
     * @param 'ietf'|'legacy'|'both' $style
     * @return array<string, string>
     * @throws SluicegateException
     */
    public function headers(string $style = 'ietf'): array
    {
        $style = Argument::setting('the style', $style);
        $lines = Call::text('sluicegate_decision_headers', $this->raw(), $this->handle->id, $style);
        return HeaderLines::parse($lines);
    }

    /** @internal */
    public function isOverridden(): bool
    {
        return $this->policy !== 0;
    }

    /**
     * @internal
     * @return CData<CData> Points to a copy, as the library reads it.
     */
    public function raw(): CData
    {
        $pointer = Library::ffi()->new('sluicegate_decision[1]');
        $raw = $pointer[0];
        $raw->size = FFI::sizeof($raw);
        $raw->allowed = (int) $this->allowed;
        $raw->reason = (int) array_search($this->reason, self::$reasons, true);
        $raw->degraded = (int) $this->degraded;
        $raw->rule = $this->rule;
        $raw->index = $this->index;
        $raw->limit = $this->limit;
        $raw->remaining = $this->remaining;
        $raw->retry_after = $this->retryAfter === null ? -1 : Argument::duration('retryAfter', $this->retryAfter);
        $raw->reset_after = Argument::duration('resetAfter', $this->resetAfter);
        $raw->delay = Argument::duration('delay', $this->delay);
        $raw->cost = $this->cost;
        $raw->at = $this->at;
        $raw->more_after = $this->moreAfter;
        $raw->policy = $this->policy;
        return $pointer;
    }
}
