<?php

/** One PHP contender. `benches/driver/worker.py` is the other end. */

declare(strict_types=1);

namespace Sluicegate\Benches;

require __DIR__ . '/contenders.php';

$job = json_decode($argv[1]);
$start = hrtime(true);
load($job->contender);
$loaded = hrtime(true);
$count = make($job);
if ($count(['first']) !== 1) {
    exit("the first call was refused\n");
}
$greeting = ['loading' => $loaded - $start, 'first' => hrtime(true) - $loaded];

$keys = json_decode(file_get_contents($job->keys));
$version = strtok(exec("dpkg-query -W -f '\${Version}' php-symfony-rate-limiter"), '+-');
echo json_encode(['version' => "Symfony $version"] + $greeting), "\n";
while ($line = fgets(STDIN)) {
    if ($line === "collect\n") {
        gc_collect_cycles();
        gc_mem_caches();
        echo "{}\n";
        continue;
    }
    $part = array_slice($keys, ...array_map(intval(...), explode(' ', $line)));
    $start = hrtime(true);
    $allowed = $count($part);
    echo json_encode(['nanos' => hrtime(true) - $start, 'allowed' => $allowed]), "\n";
    unset($part);
}
