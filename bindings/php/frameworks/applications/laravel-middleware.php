<?php

declare(strict_types=1);

// The application of tests/http/README.md.

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Illuminate\Http\Response;
use Illuminate\Support\Facades\Route;
use Sluicegate\Decision;
use Sluicegate\Http\Limit;
use Sluicegate\Http\Refusal;
use Sluicegate\InFlightLimiter;
use Sluicegate\Laravel\Middleware;
use Sluicegate\Limiter;
use Sluicegate\Tests\Frameworks\Harness\GlobalMiddleware;
use Symfony\Component\HttpFoundation\StreamedResponse;

$app = require __DIR__ . '/../../../../examples/laravel/bootstrap.php';
require __DIR__ . '/../tests/Harness/GlobalMiddleware.php';

GlobalMiddleware::trustProxies($app, ['127.0.4.0/24']);
GlobalMiddleware::handleCors($app, 'cors');

$limiter = fn (array $spec): Limiter|InFlightLimiter => isset($spec['in_flight'])
    ? new InFlightLimiter($spec['name'], $spec['in_flight'], store: $spec['store'] ?? null)
    : new Limiter($spec['name'], $spec['rules'], $spec['store'] ?? null, $spec['shadow'] ?? false);

$plan = function (array $plans, Request $request) use ($limiter): ?Limiter {
    $spec = array_column($plans, null, 'name')[$request->header('X-Plan', '')] ?? null;
    return $spec === null ? null : $limiter($spec);
};

$limit = fn (array $spec): Limit => new Limit(
    isset($spec['plans']) ? fn (Request $request) => $plan($spec['plans'], $request) : $limiter($spec),
    key: isset($spec['by_user']) ? fn (Request $request) => $request->header('X-User') : null,
    perRoute: $spec['per_route'] ?? null,
);

$hold = fn (string $port) => stream_get_contents(stream_socket_client('tcp://127.0.0.1:' . (int) $port));

$handler = function (Request $request) use ($hold): Response|StreamedResponse {
    if ($request->hasHeader('X-Hold')) {
        $hold($request->header('X-Hold'));
    }
    if ($request->hasHeader('X-Fail')) {
        throw new RuntimeException('the handler was asked to fail');
    }
    if ($request->hasHeader('X-Attempt')) {
        $hasFailed = $request->header('X-Attempt') === 'failed';
        $hasFailed ? Middleware::markFailed($request) : Middleware::markSucceeded($request);
    }
    $body = 'remaining=' . ($request->attributes->get(Decision::class)?->remaining ?? 'none');
    if (!$request->hasHeader('X-Stream')) {
        return new Response($body, (int) $request->header('X-Status', '200'));
    }
    return new StreamedResponse(function () use ($request, $hold, $body): void {
        echo $body;
        flush();
        $hold($request->header('X-Stream'));
        echo ' end';
    });
};

foreach (json_decode(file_get_contents(getenv('ROUTES')), true) as $number => $route) {
    $make = fn () => new Middleware(
        array_map($limit, $route['limits']),
        cost: fn (Request $request) => (int) $request->header('X-Cost', '1'),
        skip: fn (Request $request) => $request->hasHeader('X-Skip'),
        count: ($route['count'] ?? null) === 'function'
            ? fn (Request $request, Response $response) => $response->getStatusCode() === 202
            : $route['count'] ?? 'all',
        trustedProxies: $route['trusted_proxies'] ?? null,
        headers: $route['headers'] ?? 'ietf',
        message: $route['message'] ?? null,
        onRefused: isset($route['own_refusal'])
            ? fn (Request $request, Refusal $refusal) => new Response("own $refusal->reason", 418)
            : null,
    );
    $names = isset($route['twice']) ? ["limit.$number", "again.$number"] : ["limit.$number"];
    foreach ($names as $name) {
        $app->bind($name, $make);
    }
    Route::match(['GET', 'OPTIONS'], $route['path'], $handler)->middleware($names);
}

$kernel = $app->make(Kernel::class);
$request = Request::capture();
$kernel->terminate($request, $kernel->handle($request)->send());
