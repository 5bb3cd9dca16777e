<?php

declare(strict_types=1);

namespace Sluicegate\Laravel;

use Closure;
use Illuminate\Http\Request;
use Illuminate\Http\Response as LaravelResponse;
use Illuminate\Routing\Router;
use Sluicegate\ConfigException;
use Sluicegate\Decision;
use Sluicegate\Http\Admission;
use Sluicegate\Http\Gate;
use Sluicegate\Http\Limit;
use Sluicegate\Http\Refusal;
use Sluicegate\InFlightLimiter;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;
use Symfony\Component\HttpFoundation\Response;

/**
 * Applies Sluicegate's limiters to routes. Bind one in the container, and give routes the binding's name.
 *
 * The decision is the request's attribute `Decision::class`.
 */
final class Middleware
{
    private readonly Gate $gate;

    /**
     * @param Limit|Limiter|InFlightLimiter|Closure|array<Limit|Limiter|InFlightLimiter|Closure> $limits Up to 16.
     * @param (Closure(Request): (string|int|\Stringable|null))|null $key It gives null for the client's key.
     * @param int|Closure(Request): int $cost
     * @param bool $perRoute Whether each route's template counts apart. Not for global middleware.
     * @param (Closure(Request): bool)|null $skip Whether to let a request by, uncounted.
     * @param 'all'|'failed'|'successful' $count Which responses count.
     * @param string|array<string> $trustedProxies Whose X-Forwarded-For is believed.
     * @param 'ietf'|'legacy'|'both'|'none' $headers
     * @param string|null $message A refusal's `detail`.
     * @param (Closure(Request, Refusal): Response)|null $onRefused Answers a refusal.
     * @throws SluicegateException
     */
    public function __construct(
        Limit|Limiter|InFlightLimiter|Closure|array $limits,
        ?Closure $key = null,
        mixed $cost = 1,
        mixed $perRoute = false,
        ?Closure $skip = null,
        string $count = 'all',
        string|array $trustedProxies = [],
        string $headers = 'ietf',
        ?string $message = null,
        private readonly ?Closure $onRefused = null,
    ) {
        $route = self::template(...);
        $this->gate
            = new Gate($limits, $key, $cost, $perRoute, $route, $skip, $count, $trustedProxies, $headers, $message);
    }

    /** @throws SluicegateException */
    public function handle(Request $request, Closure $next): mixed
    {
        // Not `ip()`: some versions believe every proxy of a request that names a certain Host.
        /** @var string $peer */
        $peer = $request->server->get('REMOTE_ADDR') ?? '';
        /** @var list<string|null> $forwardedFor */
        $forwardedFor = $request->headers->all('X-Forwarded-For');
        $admission = $this->gate->admit($request, $peer, implode(',', $forwardedFor));
        if ($admission === null) {
            return $next($request);
        }
        if ($admission->decision !== null) {
            $request->attributes->set(Decision::class, $admission->decision);
        }

        $response = $admission->refusal === null
            ? self::serve($request, $next, $admission)
            : $this->refuse($request, $admission->refusal);
        foreach ($admission->headers as $name => $value) {
            if (!$response->headers->has($name)) {
                $response->headers->set($name, $value);
            }
        }
        return $response;
    }

    /** Frees the request's slots. The kernel calls it once the response is sent. */
    public function terminate(Request $request): void
    {
        foreach (self::admissions($request) as $admission) {
            $admission->release();
        }
    }

    /** @return list<Admission> */
    private static function admissions(Request $request): array
    {
        /** @var list<Admission> */
        return $request->attributes->get(Admission::class, []);
    }

    private static function serve(Request $request, Closure $next, Admission $admission): Response
    {
        // On the request, since terminate() may be called on another instance.
        $request->attributes->set(Admission::class, [...self::admissions($request), $admission]);
        $response = $admission->serve(static function () use ($request, $next): Response {
            $answer = $next($request);
            return $answer instanceof Response ? $answer : Router::toResponse($request, $answer);
        });
        $admission->settle($response->getStatusCode());
        return $response;
    }

    private function refuse(Request $request, Refusal $refusal): Response
    {
        return $this->onRefused === null
            ? new LaravelResponse($refusal->body, $refusal->status, ['Content-Type' => Refusal::CONTENT_TYPE])
            : ($this->onRefused)($request, $refusal);
    }

    private static function template(Request $request): string
    {
        /** @var \Illuminate\Routing\Route $route */
        $route = $request->route() ?? throw new ConfigException(
            'perRoute needs the route, which global middleware runs before: put it on a route or in a group',
        );
        return ($route->getDomain() ?? '') . '/' . ltrim($route->uri(), '/');
    }
}
