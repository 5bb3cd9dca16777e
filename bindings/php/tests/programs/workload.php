<?php

declare(strict_types=1);

// Runs rounds after a warm-up, and prints its memory before and after them: workload.php URL ROUNDS

use Sluicegate\Tests\Harness\{System, Workload};

require __DIR__ . '/../Harness/System.php';
require __DIR__ . '/../Harness/Workload.php';

[, $url, $rounds] = $argv;
$memoryAfter = function (int $rounds) use ($url): array {
    for (; $rounds > 0; $rounds--) {
        Workload::round($url);
    }
    return System::memory();
};
$report = ['before' => $memoryAfter(50), 'after' => $memoryAfter((int) $rounds)];
echo json_encode($report + ['slots' => Workload::slotsHeld($url)]);
