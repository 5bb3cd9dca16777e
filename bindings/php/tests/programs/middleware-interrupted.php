<?php

/** Signals a request during its delay, with a handler that throws. */

declare(strict_types=1);

use Sluicegate\{InFlightLimiter, Limiter};
use Sluicegate\Http\PlainMiddleware;
use Sluicegate\Tests\Harness\Alarm;

require __DIR__ . '/../Harness/Alarm.php';
require __DIR__ . '/../Harness/Eventually.php';

$queue = new Limiter('queue', '1/hour queue=1', $argv[1]);
$slots = new InFlightLimiter('slots', 1, store: $argv[1]);
$middleware = new PlainMiddleware([$queue, $slots], key: static fn (): string => 'a');

$queue->consume('a');
Alarm::duringWait($queue, static fn () => throw new RuntimeException());
try {
    $middleware->handle(null, static fn () => print 'served');
} catch (RuntimeException) {
    echo "used {$queue->usage('a')[0]->used}, ", $slots->acquire('a')->allowed ? 'free' : 'held';
}
