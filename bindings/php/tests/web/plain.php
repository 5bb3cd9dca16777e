<?php

/** The table of HTTP cases, on PlainMiddleware. */

declare(strict_types=1);

use Sluicegate\Http\{PlainMiddleware, Refusal};
use Sluicegate\Tests\Web\Table;

require 'FastRoute/autoload.php';
require __DIR__ . '/Table.php';

$route = Table::route();
if ($route === null) {
    http_response_code(404);
    exit;
}
$refuse = static function (array $headers, Refusal $refusal): void {
    http_response_code(418);
    echo "own $refusal->reason";
};
$header = static fn (array $headers, string $name): ?string => $headers[$name] ?? null;
$middleware = static fn (): PlainMiddleware => new PlainMiddleware(
    ...Table::options($route, $header, static fn (array $headers, int $status): bool => $status === 202),
    onRefused: isset($route['own_refusal']) ? $refuse : null,
);
$handler = static function (): void {
    http_response_code(Table::work(PlainMiddleware::markFailed(...), PlainMiddleware::markSucceeded(...)));
    echo Table::body(PlainMiddleware::decision());
    Table::finish();
};
if (isset($route['cors'])) {
    header('Access-Control-Allow-Origin: *');
}
$middleware()->handle(
    getallheaders(),
    isset($route['twice']) ? static fn (array $headers) => $middleware()->handle($headers, $handler) : $handler,
);
