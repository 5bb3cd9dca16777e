<?php

declare(strict_types=1);

namespace Sluicegate\Laravel;

use Closure;
use Illuminate\Auth\Events\Failed;
use Illuminate\Container\Container;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Foundation\Http\Events\RequestHandled;
use Illuminate\Http\Request;
use Illuminate\Http\Response as LaravelResponse;
use Illuminate\Routing\Router;
use Sluicegate\ConfigException;
use Sluicegate\Decision;
use Sluicegate\Http\Admission;
use Sluicegate\Http\Gate;
use Sluicegate\Http\Limit;
use Sluicegate\Http\Refusal;
use Sluicegate\Http\RequestState;
use Sluicegate\Http\ShadowResult;
use Sluicegate\InFlightLimiter;
use Sluicegate\Laravel\Internal\Addresses;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;
use Symfony\Component\HttpFoundation\Response;

/**
 * Applies Sluicegate's limiters to routes. Bind one in the container, and give routes the binding's name.
 *
 * The decision is the request's attribute `Decision::class`.
 *
 * It takes no parameters after a colon. A route's domain is part of its template. If TrustProxies trusts every proxy,
 * the client is the nearest hop. A `count` function is asked about `abort(404)`, but not about a crash, which counts.
 * Slots are freed when the kernel terminates the request, after a streamed body too.
 */
final class Middleware
{
    /** The request's attribute for the names of a refusal's headers. */
    private const EXPOSED = self::class . '.exposed';

    /** @var \WeakMap<Dispatcher, true>|null The dispatchers that have this class's listeners. */
    private static ?\WeakMap $dispatchers = null;

    private readonly Gate $gate;
    private readonly bool $followsLaravel;

    /**
     * @param Limit|Limiter|InFlightLimiter|Closure|array<Limit|Limiter|InFlightLimiter|Closure> $limits Up to 16.
     * @param (Closure(Request): (string|int|\Stringable|null))|null $key It gives null for the client's key.
     * @param int|Closure(Request): int $cost
     * @param bool $perRoute Whether each route's template counts apart. Not for global middleware.
     * @param (Closure(Request): bool)|null $skip Whether to let a request by, uncounted.
     * @param 'all'|'failed'|'successful'|(Closure(Request, Response): bool) $count Which responses count.
     * @param string|int|array<string|int>|null $trustedProxies In place of Laravel's TrustProxies.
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
        string|Closure $count = 'all',
        string|int|array|null $trustedProxies = null,
        string $headers = 'ietf',
        ?string $message = null,
        private readonly ?Closure $onRefused = null,
    ) {
        $this->followsLaravel = $trustedProxies === null;
        $route = self::template(...);
        $this->gate
            = new Gate($limits, $key, $cost, $perRoute, $route, $skip, $count, $trustedProxies, $headers, $message);
    }

    /**
     * What each limiter in shadow mode would have done with the request, in all of its middlewares so far.
     *
     * @return list<ShadowResult>
     */
    public static function shadows(Request $request): array
    {
        return self::state($request)->shadows;
    }

    /** Says that the request's attempt has failed, whatever its status. Laravel's `Failed` event does this too. */
    public static function markFailed(Request $request): void
    {
        self::state($request)->mark(RequestState::FAILED);
    }

    /** Says that the request's attempt has succeeded, whatever its status. */
    public static function markSucceeded(Request $request): void
    {
        self::state($request)->mark(RequestState::SUCCEEDED);
    }

    /**
     * @param string ...$parameters What follows a colon in the middleware's name. Any is an error.
     * @throws SluicegateException
     */
    public function handle(Request $request, Closure $next, string ...$parameters): mixed
    {
        if ($parameters !== []) {
            throw new ConfigException(
                "Sluicegate's middleware takes no parameters, and got \":" . implode(',', $parameters) . '": '
                . 'its limits are those that it was made with. For other limits, bind another one, or use throttle',
            );
        }
        /** @var array<string, list<string|null>> $headers */
        $headers = $request->headers->all();
        // A POST can name another method for getMethod().
        if ($request->getRealMethod() === 'OPTIONS' && Gate::isPreflight($headers)) {
            return $next($request);
        }
        $state = self::state($request);
        $addresses = $this->followsLaravel ? Addresses::byTrustProxies($request) : Addresses::asSent($request);
        $admission = $this->gate->admit($request, $state, $addresses);
        if ($admission === null) {
            return $next($request);
        }
        self::listen();
        $request->attributes->set(RequestState::class, $state);
        if ($admission->decision !== null) {
            $request->attributes->set(Decision::class, $admission->decision);
        }

        $response = $admission->refusal === null
            ? self::serve($request, $next, $admission)
            : $this->refuse($request, $admission->refusal);
        foreach ($admission->headers as $name => $value) {
            if ($name === Admission::EXPOSE_HEADERS) {
                $request->attributes->set(self::EXPOSED, $value);
                self::expose($request, $response);
            } elseif (!$response->headers->has($name)) {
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

    /** Not left to the service provider, which an application may have turned off. */
    private static function listen(): void
    {
        /** @var Dispatcher $events */
        $events = Container::getInstance()->make('events');
        self::$dispatchers ??= new \WeakMap();
        if (isset(self::$dispatchers[$events])) {
            return;
        }
        self::$dispatchers[$events] = true;
        $events->listen(Failed::class, static function (): void {
            /** @var Request $request */
            $request = Container::getInstance()->make('request');
            self::markFailed($request);
        });
        // By then HandleCors has replaced the header, if it has `exposed_headers` of its own.
        $events->listen(RequestHandled::class, static function (RequestHandled $event): void {
            self::expose($event->request, $event->response);
        });
    }

    private static function expose(Request $request, Response $response): void
    {
        /** @var string|null $names */
        $names = $request->attributes->get(self::EXPOSED);
        if ($names !== null && !\in_array($names, $response->headers->all(Admission::EXPOSE_HEADERS), true)) {
            $response->headers->set(Admission::EXPOSE_HEADERS, $names, replace: false);
        }
    }

    private static function state(Request $request): RequestState
    {
        return RequestState::of($request->attributes->get(RequestState::class));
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
        return $admission->serve(static function () use ($request, $next, $admission): Response {
            $answer = $next($request);
            $response = $answer instanceof Response ? $answer : Router::toResponse($request, $answer);
            self::settle($admission, $request, $response);
            return $response;
        });
    }

    /** Laravel has already turned an exception into a response: a crash into a 500, and a failed form into a 302. */
    private static function settle(Admission $admission, Request $request, Response $response): void
    {
        $status = $response->getStatusCode();
        if (isset(get_object_vars($response)['exception'])) {
            $admission->settle(max($status, RequestState::FAILED), $status < 500 ? [$request, $response] : null);
        } else {
            $admission->settle($status, [$request, $response]);
        }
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
