<?php

declare(strict_types=1);

namespace Sluicegate\Laravel;

use Closure;
use Illuminate\Routing\Middleware\ThrottleRequests as LaravelThrottle;
use Sluicegate\Laravel\Internal\RateLimiter;

/** Laravel's `throttle`, with the check and the hit as one step. Extend it where you would extend Laravel's. */
class ThrottleRequests extends LaravelThrottle
{
    /**
     * @param \Illuminate\Http\Request $request
     * @param array<object> $limits
     * @return \Symfony\Component\HttpFoundation\Response
     */
    protected function handleRequest(mixed $request, Closure $next, array $limits)
    {
        // A test may have put a mock in the limiter's place.
        if ($this->limiter::class !== RateLimiter::class) {
            return parent::handleRequest($request, $next, $limits);
        }

        $attempt = $this->limiter->begin(array_map(
            static fn (object $limit): array
                => [$limit->key, $limit->maxAttempts, $limit->decaySeconds ?? $limit->decayMinutes * 60],
            $limits,
        ));
        if ($attempt->refusedBy !== null) {
            $limit = $limits[$attempt->refusedBy];
            throw $this->buildException($request, $limit->key, $limit->maxAttempts, $limit->responseCallback);
        }

        // A limit with `after` was counted beforehand too, or parallel requests would all slip past it.
        $response = null;
        try {
            $response = $next($request);
        } finally {
            foreach ($limits as $position => $limit) {
                if (isset($limit->afterCallback) && !($response && ($limit->afterCallback)($response))) {
                    $attempt->refund($position);
                }
            }
        }

        foreach ($limits as $limit) {
            $remaining = $this->calculateRemainingAttempts($limit->key, $limit->maxAttempts);
            $response = $this->addHeaders($response, $limit->maxAttempts, $remaining);
        }
        return $response;
    }
}
