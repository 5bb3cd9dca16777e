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
$middleware = new PlainMiddleware(
    ...Table::options($route, static fn (array $headers, string $name): ?string => $headers[$name] ?? null),
    onRefused: isset($route['own_refusal']) ? $refuse : null,
);
$middleware->handle(getallheaders(), static function (): void {
    http_response_code(Table::work());
    echo Table::body(PlainMiddleware::decision());
    Table::finish();
});
