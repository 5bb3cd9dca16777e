<?php

declare(strict_types=1);

use Sluicegate\{InFlightLimiter, Limiter};
use Sluicegate\Http\PlainMiddleware;
use Sluicegate\Tests\Harness\Alarm;

require __DIR__ . '/../Harness/Alarm.php';
require __DIR__ . '/../Harness/Eventually.php';

$runChild = fn () => ($child = pcntl_fork()) === 0 ? exit : pcntl_waitpid($child, $status);
$logins = new Limiter('logins', '5/hour', $argv[1]);
$slots = new InFlightLimiter('slots', 1, store: $argv[1]);
$queue = new Limiter('queue', '1/hour queue=1', $argv[1]);

// Each child ends with the status 200, which doesn't count.
$middleware = new PlainMiddleware([$logins, $slots], key: fn () => 'a', count: 'failed');
$middleware->handle(null, function () use ($runChild, $slots): void {
    $runChild();
    http_response_code(401);
    echo 'the slot is ', $slots->acquire('a')->allowed ? 'free' : 'held', "\n";
});

Alarm::duringWait($queue, function () use ($runChild, $queue, $logins): void {
    $runChild();
    echo "waiting, used {$queue->usage('a')[0]->used}\n";
    register_shutdown_function(fn () => print "the request used {$logins->usage('a')[0]->used}\n");
    exit;
});
$queue->wait('a', 2);
