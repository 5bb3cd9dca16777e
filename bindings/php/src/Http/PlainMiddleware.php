<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Sluicegate\Decision;
use Sluicegate\InFlightLimiter;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;

/**
 * Limits a script that answers one request with echo, header() and http_response_code().
 *
 * The client's address comes from `$_SERVER`. The handler may echo, return or exit. `count` goes by
 * http_response_code() when the script ends, or by 500 after an exception or a fatal error. A mark comes before a
 * `count` function, and the request counts if that function throws.
 *
 * A bucket's delay blocks the worker. PHP learns that a client has gone only when it writes to it, so that client's
 * request is still served after its delay.
 */
final class PlainMiddleware
{
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;

    private static ?Decision $decision = null;
    /** The latest request's. Like the decision, it outlasts handle(). */
    private static ?RequestState $state = null;

    private readonly Gate $gate;

    /**
     * Each function gets the request that handle() was given.
     *
     * @param Limit|Limiter|InFlightLimiter|\Closure|array<Limit|Limiter|InFlightLimiter|\Closure> $limits Up to 16.
     * @param (\Closure(mixed): (string|int|\Stringable|null))|null $key It gives null for the client's key.
     * @param int|\Closure(mixed): int $cost
     * @param bool $perRoute Whether each route's template counts apart.
     * @param (\Closure(mixed): string)|null $route Gives the template, or '' if no route matches.
     * @param (\Closure(mixed): bool)|null $skip Whether to let a request by, uncounted.
     * @param 'all'|'failed'|'successful'|(\Closure(mixed, int): bool) $count A function also gets the status.
     * @param string|int|array<string|int>|null $trustedProxies Whose X-Forwarded-For is believed, or how many.
     * @param 'ietf'|'legacy'|'both'|'none' $headers
     * @param string|null $message A refusal's `detail`.
     * @param (\Closure(mixed, Refusal): mixed)|null $onRefused Answers a refusal, whose status and headers are set.
     * @throws SluicegateException
     */
    public function __construct(
        Limit|Limiter|InFlightLimiter|\Closure|array $limits,
        ?\Closure $key = null,
        mixed $cost = 1,
        mixed $perRoute = false,
        ?\Closure $route = null,
        ?\Closure $skip = null,
        string|\Closure $count = 'all',
        string|int|array|null $trustedProxies = null,
        string $headers = 'ietf',
        ?string $message = null,
        private readonly ?\Closure $onRefused = null,
    ) {
        $this->gate
            = new Gate($limits, $key, $cost, $perRoute, $route, $skip, $count, $trustedProxies, $headers, $message);
    }

    /** The latest decision of any plain middleware in this request. */
    public static function decision(): ?Decision
    {
        return self::$decision;
    }

    /**
     * What each limiter in shadow mode would have done with the request, in all of its middlewares so far.
     *
     * @return list<ShadowResult>
     */
    public static function shadows(): array
    {
        return self::$state->shadows ?? [];
    }

    /** Says that the request's attempt has failed, whatever its status. */
    public static function markFailed(): void
    {
        RequestState::$plain?->mark(RequestState::FAILED);
    }

    /** Says that the request's attempt has succeeded, whatever its status. */
    public static function markSucceeded(): void
    {
        RequestState::$plain?->mark(RequestState::SUCCEEDED);
    }

    /**
     * Gives what `$next($request)` does. For a refusal, it sends the answer and gives null, or what `onRefused` does.
     *
     * @param callable(mixed): mixed $next
     * @throws SluicegateException
     */
    public function handle(mixed $request, callable $next): mixed
    {
        $isOptions = ($_SERVER['REQUEST_METHOD'] ?? '') === 'OPTIONS';
        if ($isOptions && \function_exists('getallheaders') && Gate::isPreflight(getallheaders() ?: [])) {
            return $next($request);
        }
        $outer = RequestState::$plain;
        try {
            return $this->limit($request, $next, self::$state = RequestState::$plain = RequestState::of($outer));
        } finally {
            // In a worker, the next call is for another request.
            if (!RequestState::scriptIsOneRequest()) {
                RequestState::$plain = $outer;
            }
        }
    }

    /** @param callable(mixed): mixed $next */
    private function limit(mixed $request, callable $next, RequestState $state): mixed
    {
        $admission = $this->gate->admit($request, $state, [
            'peer' => $_SERVER['REMOTE_ADDR'] ?? '',
            'forwarded_for' => $_SERVER['HTTP_X_FORWARDED_FOR'] ?? '',
            'forwarded' => $_SERVER['HTTP_FORWARDED'] ?? '',
        ]);
        if ($admission === null) {
            return $next($request);
        }
        self::$decision = $admission->decision ?? self::$decision;
        foreach ($admission->headers as $name => $value) {
            header("$name: $value", replace: $name !== Admission::EXPOSE_HEADERS);
        }
        if ($admission->refusal !== null) {
            return $this->refuse($request, $admission->refusal);
        }
        // `$next` may never return, and its caller may still set the status or send what it gave.
        $admission->keepToScriptEnd();
        register_shutdown_function(self::settle(...), $admission, $request);
        return $admission->serve(static fn (): mixed => $next($request));
    }

    private function refuse(mixed $request, Refusal $refusal): mixed
    {
        http_response_code($refusal->status);
        if ($this->onRefused !== null) {
            return ($this->onRefused)($request, $refusal);
        }
        header('Content-Type: ' . Refusal::CONTENT_TYPE);
        echo $refusal->body;
        return null;
    }

    private static function settle(Admission $admission, mixed $request): void
    {
        // After output, or with `display_errors`, PHP leaves a dead script's status at 200.
        if (((error_get_last()['type'] ?? 0) & self::FATAL) !== 0) {
            $admission->settle(500);
        } elseif (connection_aborted() === 0) {
            $status = (int) http_response_code() ?: 200;
            $admission->settle($status, [$request, $status]);
        }
    }
}
