<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use FFI;
use FFI\CData;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\Library;
use Sluicegate\Limiter;

/**
 * One request to a provider, through all of its retries. Collecting it frees its slots, as does the script's end.
 *
 * @internal
 */
final class OutboundCall
{
    /**
     * @param list<Limiter|InFlightLimiter> $limiters
     * @param list<\Closure|null> $settlers For each of them, what gives the real cost.
     */
    public function __construct(
        private readonly Handle $handle,
        private readonly array $limiters,
        public readonly array $settlers,
    ) {
    }

    /**
     * Sleeps until the request may be sent.
     *
     * @return array{string, float|null, string}|null A refusal's reason, seconds until a retry if known, and limiter.
     */
    public function wait(): ?array
    {
        $decisions = Library::ffi()->new('sluicegate_decision[1]');
        $decision = $decisions[0];
        $decision->size = FFI::sizeof($decisions);
        Call::finish('sluicegate_waiter_step', $this->handle->id, $decisions);
        if ($decision->allowed !== 0) {
            return null;
        }
        $limiter = $this->limiters[$decision->index];
        $isKnown = $decision->retry_after >= 0 && $limiter instanceof Limiter;
        $reason = Library::ffi()->sluicegate_reason_name($decision->reason);
        return [$reason, $isKnown ? $decision->retry_after / 1e6 : null, $limiter->name];
    }

    /**
     * Heeds a response, and says whether the request is to be sent again.
     *
     * @param string $headers A line of "Name: value" for each.
     */
    public function respond(int $status, string $headers, bool $canResend): bool
    {
        $mustResend = Library::ffi()->new('uint32_t[1]');
        $response = [$status, $headers, \strlen($headers), (int) $canResend, $mustResend];
        Call::run('sluicegate_outbound_respond', $this->handle->id, ...$response);
        return $mustResend[0] === 1;
    }

    /** @param list<mixed> $costs What each limit's function gave; null leaves the estimate. */
    public function settle(array $costs): void
    {
        /** @var CData<int> $numbers */
        $numbers = Library::ffi()->new('int64_t[' . \count($costs) . ']');
        foreach ($costs as $index => $cost) {
            $numbers[$index] = $cost === null ? -1 : Argument::cost($cost);
        }
        Call::run('sluicegate_outbound_settle', $this->handle->id, $numbers, \count($costs));
    }

    public function holdsSlots(): bool
    {
        return array_filter($this->limiters, static fn (object $it): bool => $it instanceof InFlightLimiter) !== [];
    }

    public function release(): void
    {
        $this->handle->close();
    }
}
