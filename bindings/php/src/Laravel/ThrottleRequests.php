<?php

declare(strict_types=1);

namespace Sluicegate\Laravel;

use Closure;
use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Cache\RateLimiting\Unlimited;
use Illuminate\Http\Request;
use Illuminate\Routing\Middleware\ThrottleRequests as LaravelThrottle;
use Illuminate\Support\Collection;
use Sluicegate\Laravel\Internal\Client;
use Sluicegate\Laravel\Internal\OverrideKey;
use Sluicegate\Laravel\Internal\Quota;
use Sluicegate\Laravel\Internal\RateLimiter;
use Symfony\Component\HttpFoundation\Response;

/**
 * Laravel's `throttle`, with the check and the hit as one step. Extend it where you would extend Laravel's.
 *
 * It counts under Laravel's keys: `md5($limiterName . $key)` for a named limiter, and for `throttle:60,1` the SHA-1 of
 * the user's id, or of "$routeDomain|$address". Each call first asks the store which window is running, so one limit
 * takes three calls to the store.
 *
 * Under an override:
 * - A key that looks like an address matches only if it is `$request->ip()`, so a client can't type its way into a
 *   network. A limit with no by() follows only an override for all keys, or for its stored key.
 * - The headers describe the override. `unlimited` sends none, and `0/minute` sends no Retry-After.
 * - As in Laravel, a fixed window that is running keeps its length, even after the override has ended.
 */
class ThrottleRequests extends LaravelThrottle
{
    /** @var array<array{string|null, string|null}>|null A named limiter's override keys and aliases. */
    private ?array $names = null;
    /** The limit that headers are being made for. Laravel's methods for that are given only its hashed key. */
    private ?Quota $quota = null;

    /**
     * @param Request $request
     * @param string $limiterName
     * @return Response
     */
    protected function handleRequestUsingNamedLimiter(
        mixed $request,
        Closure $next,
        mixed $limiterName,
        Closure $limiter,
    ) {
        $notingKeys = function () use ($request, $limiter, $limiterName): mixed {
            $client = new Client($request);
            $result = $client->ask($limiter);
            if (!$result instanceof Response && !$result instanceof Unlimited) {
                /** @var array<Limit> $limits */
                $limits = Collection::wrap($result)->all();
                $isIgnored = OverrideKey::isIgnoredBy($limiterName);
                $this->names = array_map(
                    static fn (string $key): array => [$isIgnored ? null : $key, $client->aliasOf($limiterName, $key)],
                    OverrideKey::ofLimits($limits, $request),
                );
            }
            return $result;
        };
        return parent::handleRequestUsingNamedLimiter($request, $next, $limiterName, $notingKeys);
    }

    /**
     * @param Request $request
     * @param array<object> $limits
     * @return Response
     */
    protected function handleRequest(mixed $request, Closure $next, array $limits)
    {
        [$names, $this->names] = [$this->names, null];
        $limiter = $this->limiter;
        // A test may have put a mock in the limiter's place.
        if ($limiter::class !== RateLimiter::class) {
            return parent::handleRequest($request, $next, $limits);
        }

        $counts = [];
        foreach ($limits as $position => $limit) {
            $decay = $limit->decaySeconds ?? $limit->decayMinutes * 60;
            [$overrideKey, $alias] = $names[$position] ?? $this->namesOfClient($request, (string) $limit->key);
            $counts[$position] = [$limit->key, $limit->maxAttempts, $decay, $overrideKey, $alias];
        }
        $attempt = $limiter->begin($counts);
        if ($attempt->refusedBy !== null) {
            $limit = $limits[$attempt->refusedBy];
            $this->quota = $attempt->quota($attempt->refusedBy);
            try {
                $most = $this->quota->limit ?? $limit->maxAttempts;
                throw $this->buildException($request, $limit->key, $most, $limit->responseCallback);
            } finally {
                $this->quota = null;
            }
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

        try {
            foreach ($limits as $position => $limit) {
                $this->quota = $attempt->quota($position);
                // As for Limit::none(), there is then nothing to tell.
                if (!$this->quota->isUnlimited) {
                    $most = $this->quota->limit ?? $limit->maxAttempts;
                    $remaining = $this->calculateRemainingAttempts($limit->key, $most);
                    $response = $this->addHeaders($response, $most, $remaining);
                }
            }
        } finally {
            $this->quota = null;
        }
        return $response;
    }

    /**
     * @param string $key
     * @return int|null Null if no wait helps, as under an override of `0/minute`.
     */
    protected function getTimeUntilNextRetry(mixed $key)
    {
        return $this->quota === null ? parent::getTimeUntilNextRetry($key) : $this->quota->retryAfter;
    }

    /**
     * @param string $key
     * @param int $maxAttempts
     * @param int|null $retryAfter
     * @return int
     */
    protected function calculateRemainingAttempts(mixed $key, mixed $maxAttempts, mixed $retryAfter = null)
    {
        return $this->quota === null || $retryAfter !== null
            ? parent::calculateRemainingAttempts($key, $maxAttempts, $retryAfter)
            : $this->quota->remaining((int) $maxAttempts);
    }

    /**
     * The override key and the alias for `throttle:60,1`.
     *
     * @return array{string, string|null}
     */
    private function namesOfClient(Request $request, string $key): array
    {
        $client = OverrideKey::ofClient($request);
        // A subclass may count by something else. Laravel has no signature for a guest before routing.
        $isClients = $client !== OverrideKey::NOBODY
            && ($request->route() ?? $request->user()) !== null
            && str_ends_with($key, parent::resolveRequestSignature($request));
        return [$client, $isClients ? Client::alias('throttle', $client) : null];
    }
}
