<?php

declare(strict_types=1);

// Runs rounds after a warm-up, and prints its memory before and after them: workload.php URL ROUNDS [interrupted]

use Sluicegate\Tests\Harness\{Closing, System, Workload};

require __DIR__ . '/../Harness/Closing.php';
require __DIR__ . '/../Harness/System.php';
require __DIR__ . '/../Harness/Workload.php';

[, $url, $rounds] = $argv;
$isInterrupted = isset($argv[3]);

for ($round = 0; $round < 50; $round++) {
    $start = hrtime(true);
    Workload::round($url);
    $microseconds = min($microseconds ?? 10_000, intdiv(hrtime(true) - $start, 1000));
}
$before = System::memory();

mt_srand(8);
pcntl_async_signals(true);
pcntl_signal(SIGALRM, fn () => throw new DomainException());
for ($round = 0; $round < $rounds; $round++) {
    try {
        if ($isInterrupted) {
            System::setTimer(System::REAL_TIME, mt_rand(1, $microseconds));
        }
        do {
            Workload::round($url);
        } while ($isInterrupted);
    } catch (DomainException) {
    }
}
if ($isInterrupted) {
    // A handle whose destructor was interrupted waits for the end of the request.
    Closing::thePackagesStream();
}
echo json_encode(['before' => $before, 'after' => System::memory(), 'slots' => Workload::slotsHeld($url)]);
