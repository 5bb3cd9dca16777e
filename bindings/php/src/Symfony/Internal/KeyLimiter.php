<?php

declare(strict_types=1);

namespace Sluicegate\Symfony\Internal;

use Sluicegate\Decision;
use Sluicegate\Internal\FailurePolicy;
use Sluicegate\Limiter;
use Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException;
use Symfony\Component\RateLimiter\LimiterInterface;
use Symfony\Component\RateLimiter\RateLimit;
use Symfony\Component\RateLimiter\Reservation;

/**
 * One key of a limiter, in Symfony's terms.
 *
 * Times are this machine's clock plus the store's waits, since Symfony sleeps by this machine's.
 *
 * @internal
 */
final class KeyLimiter implements LimiterInterface
{
    private const LONGEST_WAIT = 366 * 86400;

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
            return $this->answer($this->limiter->consume($this->key, $tokens));
        }
        if ($tokens < 0) {
            $this->limiter->refund($this->key, -max($tokens, -$this->policy->limit));
        }
        $next = $this->limiter->peek($this->key);
        $remaining = FailurePolicy::wavedThrough($next) ? $this->policy->limit : $next->remaining;
        return $this->rateLimit($next->allowed || $next->reason === 'limited', $remaining, $next->retryAfter);
    }

    public function reserve(int $tokens = 1, ?float $maxTime = null): Reservation
    {
        if ($tokens <= 0) {
            return new Reservation(microtime(true), $this->consume($tokens));
        }
        $this->checkSize($tokens);
        $maxWait = $maxTime === null || $maxTime > self::LONGEST_WAIT ? null : max($maxTime, 0.0);

        if ($this->policy->isBucket) {
            $decision = $this->limiter->reserve($this->key, $tokens, $maxWait);
            if ($decision->delay > 0) {
                $rateLimit = $this->rateLimit(false, 0, $decision->delay);
                return new Reservation(microtime(true) + $decision->delay, $rateLimit);
            }
        } else {
            // A window can't book tokens ahead, so the wait is served here.
            $decision = $this->limiter->wait($this->key, $tokens, $maxWait);
        }
        if ($decision->allowed) {
            return new Reservation(microtime(true), $this->answer($decision));
        }

        // The refusal says when the wait would be short enough, and Symfony when there would be none.
        $wait = $this->limiter->peek($this->key, $tokens)->retryAfter;
        $message = 'The rate limiter wait time ("%d" seconds) is longer than the provided maximum time ("%d" seconds).';
        throw new MaxWaitDurationExceededException(
            sprintf($message, ceil($wait), $maxWait ?? self::LONGEST_WAIT),
            $this->rateLimit(false, $decision->remaining, $wait),
        );
    }

    public function reset(): void
    {
        $this->limiter->reset($this->key);
    }

    private function checkSize(int $tokens): void
    {
        if ($tokens > $this->policy->limit) {
            $size = $this->policy->isBucket ? 'burst size' : 'size';
            throw new \InvalidArgumentException(
                "Cannot reserve more tokens ($tokens) than the $size of the rate limiter ({$this->policy->limit}).",
            );
        }
    }

    private function answer(Decision $decision): RateLimit
    {
        // Whoever takes the last token is told when there is another.
        $next = $decision->allowed && $decision->remaining === 0 ? $this->limiter->peek($this->key) : $decision;
        $remaining = FailurePolicy::wavedThrough($decision) ? $this->policy->limit : $decision->remaining;
        return $this->rateLimit($decision->allowed, $remaining, $next->retryAfter);
    }

    private function rateLimit(bool $accepted, int $remaining, float $wait): RateLimit
    {
        // Callers read whole seconds: "now" mustn't lie ahead, and the end of a wait mustn't come early.
        $second = (int) ($wait > 0 ? ceil(microtime(true) + $wait) : microtime(true));
        return new RateLimit($remaining, new \DateTimeImmutable("@$second"), $accepted, $this->policy->limit);
    }
}
