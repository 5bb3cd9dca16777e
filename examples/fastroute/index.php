<?php

/** 100 requests per 60 seconds for each address, in front of FastRoute. */

declare(strict_types=1);

use FastRoute\Dispatcher;
use FastRoute\RouteCollector;
use Sluicegate\Http\PlainMiddleware;
use Sluicegate\Limiter;

// With Composer, these two are vendor/autoload.php.
require __DIR__ . '/../../bindings/php/autoload.php';
require 'FastRoute/autoload.php';

$router = FastRoute\simpleDispatcher(static function (RouteCollector $routes): void {
    $routes->get('/', static fn (): array => ['requests_left' => PlainMiddleware::decision()?->remaining]);
    $routes->get('/users/{id:\d+}', static fn (string $id): array => ['user' => $id]);
});
$request = ['method' => $_SERVER['REQUEST_METHOD'], 'path' => rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0])];

$rateLimit = new PlainMiddleware(new Limiter('fastroute-example', '100/60s'));

$rateLimit->handle($request, static function (array $request) use ($router): void {
    $match = $router->dispatch($request['method'], $request['path']);
    if ($match[0] === Dispatcher::FOUND) {
        header('Content-Type: application/json');
        echo json_encode($match[1](...$match[2])), "\n";
    } elseif ($match[0] === Dispatcher::METHOD_NOT_ALLOWED) {
        header('Allow: ' . implode(', ', $match[1]), response_code: 405);
    } else {
        http_response_code(404);
    }
});
