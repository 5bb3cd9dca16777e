<?php

declare(strict_types=1);

// Runs a round, or rounds until its time limit strikes. With no `ending`, it describes the worker.

use Sluicegate\Tests\Harness\{System, Workload};

require __DIR__ . '/../../autoload.php';
require __DIR__ . '/../Harness/System.php';
require __DIR__ . '/../Harness/Workload.php';

$url = getenv('SLUICEGATE_STORE');
if (!isset($_GET['ending'])) {
    exit(json_encode(['worker' => getmypid(), 'memory' => System::memory(), 'slots' => Workload::slotsHeld($url)]));
}
if ($_GET['ending'] === 'time limit') {
    // The shortest that PHP can set is a second.
    set_time_limit(30);
    System::setTimer(System::PROCESSOR_TIME, 1);
}
do {
    Workload::round($url);
} while ($_GET['ending'] === 'time limit');
echo 'done';
