<?php

declare(strict_types=1);

namespace Sluicegate\Symfony\Internal;

use Sluicegate\Decision;
use Sluicegate\Internal\FailurePolicy;
use Sluicegate\Internal\Items;
use Sluicegate\Limiter;
use Sluicegate\StoreException;
use Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\RateLimit;
use Symfony\Component\RateLimiter\Reservation;

/**
 * One key of a limiter, in Symfony's terms.
 *
 * Times are this machine's clock plus the store's waits, since Symfony sleeps by this machine's.
 * Limits come from decisions, since the key may have an override.
 *
 * @internal
 */
final class KeyLimiter implements LimiterInterface
{
    private const LONGEST_WAIT = 366 * 86400;
    private const MAX_COST = 1_000_000_000_000;

    public function __construct(
        private readonly Limiter $limiter,
        private readonly Policy $policy,
        private readonly string $key,
    ) {
    }

    public function consume(int $tokens = 1): RateLimit
    {
        $this->checkSize($tokens);
        if ($tokens > 0) {
            return $this->answer((new Items([[$this->limiter, $this->key, $tokens]]))->consumeInTurn());
        }
        if ($tokens < 0) {
            $most = $tokens < -$this->policy->limit && $this->isOverridden() ? self::MAX_COST : $this->policy->limit;
            $this->limiter->refund($this->key, -max($tokens, -$most));
        }
        $next = $this->limiter->peek($this->key);
        return $this->rateLimit($next->allowed || $next->reason === 'limited', $next, $this->waitOf($next));
    }

    public function reserve(int $tokens = 1, ?float $maxTime = null): Reservation
    {
        if ($tokens <= 0) {
            return new Reservation(microtime(true), $this->consume($tokens));
        }
        $this->checkSize($tokens);
        $maxWait = $maxTime === null || $maxTime > self::LONGEST_WAIT ? null : max($maxTime, 0.0);

        // Asking first keeps a refused booking and the wait after it from counting as two decisions.
        $canBook = $this->policy->isBucket && !$this->overrideNeedsWait($tokens);
        $decision = $canBook ? $this->limiter->reserve($this->key, $tokens, $maxWait) : null;
        if ($decision !== null && $decision->delay > 0) {
            $rateLimit = new RateLimit(0, self::after($decision->delay), false, $decision->limit);
            return new Reservation(microtime(true) + $decision->delay, $rateLimit);
        }
        // A window can't book tokens ahead, so the wait is served here. An override may make a bucket one.
        $isRefusedByOverride = $decision !== null && !$decision->allowed && $decision->isOverridden();
        if ($decision === null || $isRefusedByOverride && $this->overrideNeedsWait($tokens)) {
            $decision = $this->limiter->wait($this->key, $tokens, $maxWait);
        }
        if ($decision->allowed) {
            return new Reservation(microtime(true), $this->answer($decision));
        }

        // The refusal says when the wait would be short enough, and Symfony when there would be none.
        $next = $this->limiter->peek($this->key, $tokens);
        $wait = $this->waitOf($next);
        $tooLong = 'The rate limiter wait time ("%d" seconds) is longer than the provided maximum time ("%d" seconds).';
        $message = $next->retryAfter === null
            ? "Cannot reserve more tokens ($tokens) than the key's override allows ($next->limit)."
            : sprintf($tooLong, ceil($wait), $maxWait ?? self::LONGEST_WAIT);
        throw new MaxWaitDurationExceededException($message, $this->rateLimit(false, $decision, $wait));
    }

    public function reset(): void
    {
        $this->limiter->reset($this->key);
    }

    /** Under an override too many tokens are no fault of the code, so they are only refused. */
    private function checkSize(int $tokens): void
    {
        if ($tokens > $this->policy->limit && !$this->isOverridden()) {
            $size = $this->policy->isBucket ? 'burst size' : 'size';
            throw new \InvalidArgumentException(
                "Cannot reserve more tokens ($tokens) than the $size of the rate limiter ({$this->policy->limit}).",
            );
        }
    }

    private function isOverridden(): bool
    {
        return $this->limiter->peek($this->key)->isOverridden();
    }

    /** Whether the key has an override, and is refused by something that can't be booked: a window or a block. */
    private function overrideNeedsWait(int $tokens): bool
    {
        $next = $this->limiter->peek($this->key, $tokens);
        if ($next->allowed || !$next->isOverridden()) {
            return false;
        }
        try {
            foreach ($this->limiter->usage($this->key) as $usage) {
                $rule = (new Limiter($this->limiter->name, $usage->rule, $this->limiter->store))->rules()[0];
                if ($usage->remaining < $tokens && $rule->burst === 0) {
                    return true;
                }
            }
        } catch (StoreException) {
            return true;
        }
        return $next->reason === 'blocked';
    }

    private function answer(Decision $decision): RateLimit
    {
        // Whoever takes the last token is told when there is another.
        $next = $decision->allowed && $decision->remaining === 0 ? $this->limiter->peek($this->key) : $decision;
        return $this->rateLimit($decision->allowed, $decision, $this->waitOf($next));
    }

    /** Symfony needs a time even when no wait helps, as under `0/minute`. By then the override may be gone. */
    private function waitOf(Decision $decision): float
    {
        return $decision->retryAfter ?? $this->policy->interval;
    }

    private function rateLimit(bool $accepted, Decision $decision, float $wait): RateLimit
    {
        $remaining = FailurePolicy::wavedThrough($decision) ? $decision->limit : $decision->remaining;
        return new RateLimit($remaining, self::after($wait), $accepted, $decision->limit);
    }

    private static function after(float $wait): \DateTimeImmutable
    {
        // Callers read whole seconds: "now" mustn't lie ahead, and the end of a wait mustn't come early.
        $second = (int) ($wait > 0 ? ceil(microtime(true) + $wait) : microtime(true));
        return new \DateTimeImmutable("@$second");
    }
}
