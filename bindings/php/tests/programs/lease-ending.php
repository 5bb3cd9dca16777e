<?php

declare(strict_types=1);

require __DIR__ . '/../../autoload.php';

ini_set('memory_limit', '8M');
ini_set('display_errors', '0');

// As a framework's error handler does. It keeps every later shutdown function from running.
if ($_GET['ending'] === 'fatal, then exit') {
    register_shutdown_function(fn () => exit);
}
$limiter = new Sluicegate\InFlightLimiter('downloads', 1, lease: 3600, store: $_GET['store']);
$lease = $limiter->acquire('a');
echo getmypid(), " $lease->reason\n";

switch ($_GET['ending']) {
    case 'exit':
        exit;
    case 'exception':
        throw new DomainException();
    case 'fatal':
    case 'fatal, then exit':
        for ($list = []; true; $list[] = str_repeat('x', 200)) {
        }
        // no break
    case 'time limit':
        // The limit counts processor time. On a local store it may strike at any point of taking or releasing.
        for (set_time_limit(1); true;) {
            if (str_starts_with($_GET['store'], 'shared:')) {
                $lease->release();
                $lease = $limiter->acquire('a');
            }
        }
        // no break
    case 'client abort':
        for (; true; flush()) {
            echo str_repeat('x', 8192);
        }
}
