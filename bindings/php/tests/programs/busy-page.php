<?php

declare(strict_types=1);

use Sluicegate\{InFlightLimiter, Limiter};
use Sluicegate\Http\PlainMiddleware;

require __DIR__ . '/../../autoload.php';

$limits = [
    new Limiter('api', '1000000/day fixed_window'),
    new InFlightLimiter('long', 100, lease: 3600),
    new InFlightLimiter('short', 1, lease: 0.3, shadow: true),
];
(new PlainMiddleware($limits))->handle(null, function (): void {
    // The reload's signal cuts a sleep short.
    for ($end = microtime(true) + $_GET['seconds']; microtime(true) < $end;) {
        usleep(1000);
    }
    echo 'served by ', getmypid();
});
