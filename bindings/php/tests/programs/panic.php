<?php

declare(strict_types=1);

// Counts a call and takes a slot, each time after a try that panics.

use Sluicegate\{InFlightLimiter, LibraryException, Limiter};

require_once __DIR__ . '/../../autoload.php';

$limiter = new Limiter('api', '9/hour');
$slots = new InFlightLimiter('slots', 1, lease: 3600);
foreach ([$limiter->consume(...), $slots->acquire(...)] as $call) {
    touch(getenv('PANIC_TRIGGER'));
    usleep(5000);
    try {
        $call('a');
    } catch (LibraryException $exception) {
        echo strtok($exception->getMessage(), ','), ', then ';
    }
    echo $call('a')->remaining, " left\n";
}
