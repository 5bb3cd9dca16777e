<?php

/** The table of HTTP cases, on Psr15Middleware. */

declare(strict_types=1);

use Nyholm\Psr7\Factory\Psr17Factory;
use Nyholm\Psr7\{Response, ServerRequest};
use Sluicegate\Decision;
use Sluicegate\Http\{Psr15Middleware, Refusal};
use Sluicegate\Tests\Harness\Handler;
use Sluicegate\Tests\Web\Table;

require 'FastRoute/autoload.php';
require 'Nyholm/Psr7/autoload.php';
require __DIR__ . '/../psr15/autoload.php';
require __DIR__ . '/../Harness/Handler.php';
require __DIR__ . '/Table.php';

$route = Table::route();
if ($route === null) {
    http_response_code(404);
    exit;
}
$header = static fn (ServerRequest $request, string $name): ?string => $request->getHeader($name)[0] ?? null;
$refuse = static fn (ServerRequest $request, Refusal $refusal): Response
    => new Response(418, body: "own $refusal->reason");
$count = static fn (ServerRequest $request, Response $response): bool => $response->getStatusCode() === 202;
$limited = static fn (Handler $next): Handler => new Handler(static fn (ServerRequest $request) => (new Psr15Middleware(
    ...Table::options($route, $header, $count),
    responseFactory: new Psr17Factory(),
    onRefused: isset($route['own_refusal']) ? $refuse : null,
))->process($request, $next));
$handler = new Handler(static fn (ServerRequest $request): Response => new Response(
    Table::work(fn () => Psr15Middleware::markFailed($request), fn () => Psr15Middleware::markSucceeded($request)),
    body: Table::body($request->getAttribute(Decision::class)),
));
$response = $limited(isset($route['twice']) ? $limited($handler) : $handler)->handle(
    new ServerRequest($_SERVER['REQUEST_METHOD'], $_SERVER['REQUEST_URI'], getallheaders(), serverParams: $_SERVER),
);
if (isset($route['cors'])) {
    $response = $response->withHeader('Access-Control-Allow-Origin', '*');
}

http_response_code($response->getStatusCode());
foreach (array_keys($response->getHeaders()) as $name) {
    header("$name: {$response->getHeaderLine($name)}");
}
echo $response->getBody();
Table::finish();
