<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Web;

use FastRoute\{Dispatcher, RouteCollector};
use Sluicegate\{Decision, InFlightLimiter, Limiter};
use Sluicegate\Http\Limit;

use function FastRoute\simpleDispatcher;

/** The application of tests/http/README.md, apart from its middleware. */
final class Table
{
    /** The request's row of $ROUTES, if it has one. */
    public static function route(): ?array
    {
        $router = simpleDispatcher(static function (RouteCollector $routes): void {
            foreach (json_decode(file_get_contents(getenv('ROUTES')), true) as $route) {
                $routes->addRoute(['GET', 'OPTIONS'], $route['path'], $route);
            }
        });
        $match = $router->dispatch($_SERVER['REQUEST_METHOD'], rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]));
        return $match[0] === Dispatcher::FOUND ? $match[1] : null;
    }

    /**
     * @param \Closure(mixed, string): ?string $header Reads one from the middleware's kind of request.
     * @param \Closure $count For a route whose `count` is a function.
     */
    public static function options(array $route, \Closure $header, \Closure $count): array
    {
        $limit = static fn (array $row): Limit => new Limit(
            isset($row['plans']) ? self::chooser($row['plans'], $header) : self::limiter($row),
            key: isset($row['by_user']) ? static fn (mixed $request): ?string => $header($request, 'X-User') : null,
            perRoute: $row['per_route'] ?? null,
        );
        return [
            'limits' => array_map($limit, $route['limits']),
            'cost' => static fn (mixed $request): int => (int) ($header($request, 'X-Cost') ?? 1),
            'skip' => static fn (mixed $request): bool => $header($request, 'X-Skip') !== null,
            'route' => static fn (): string => $route['path'],
            'trustedProxies' => $route['trusted_proxies'] ?? null,
            'count' => ($route['count'] ?? null) === 'function' ? $count : $route['count'] ?? 'all',
        ] + array_intersect_key($route, array_flip(['headers', 'message']));
    }

    /** Does what comes before the body, and gives the status. */
    public static function work(\Closure $markFailed, \Closure $markSucceeded): int
    {
        self::waitOn($_SERVER['HTTP_X_HOLD'] ?? null);
        if (isset($_SERVER['HTTP_X_FAIL'])) {
            throw new \RuntimeException('the request asked for this');
        }
        if (isset($_SERVER['HTTP_X_ATTEMPT'])) {
            $_SERVER['HTTP_X_ATTEMPT'] === 'failed' ? $markFailed() : $markSucceeded();
        }
        return (int) ($_SERVER['HTTP_X_STATUS'] ?? 200);
    }

    public static function body(?Decision $decision): string
    {
        return 'remaining=' . ($decision->remaining ?? 'none');
    }

    /** Sends the rest of a body that is streamed. */
    public static function finish(): void
    {
        if (isset($_SERVER['HTTP_X_STREAM'])) {
            flush();
            self::waitOn($_SERVER['HTTP_X_STREAM']);
            echo ' end';
        }
    }

    private static function waitOn(?string $port): void
    {
        if ($port !== null) {
            stream_get_contents(stream_socket_client('tcp://127.0.0.1:' . (int) $port));
        }
    }

    private static function chooser(array $plans, \Closure $header): \Closure
    {
        $limiters = array_map(self::limiter(...), array_column($plans, null, 'name'));
        return static fn (mixed $request): ?Limiter => $limiters[$header($request, 'X-Plan') ?? ''] ?? null;
    }

    private static function limiter(array $row): Limiter|InFlightLimiter
    {
        $options = array_intersect_key($row, array_flip(['store', 'shadow']));
        return isset($row['in_flight'])
            ? new InFlightLimiter($row['name'], $row['in_flight'], ...$options)
            : new Limiter($row['name'], $row['rules'], ...$options);
    }
}
