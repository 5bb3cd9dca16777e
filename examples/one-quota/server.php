<?php

declare(strict_types=1);

use Sluicegate\Http\PlainMiddleware;
use Sluicegate\Limiter;

// With Composer, this is vendor/autoload.php.
require __DIR__ . '/../../bindings/php/autoload.php';

$quota = new PlainMiddleware(
    new Limiter('quota', '10/day'),
    key: static fn (array $server): ?string => $server['HTTP_X_USER'] ?? null,
);

$quota->handle($_SERVER, static function (): void {
    echo "Hello from PHP.\n";
});
