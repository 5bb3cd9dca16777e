<?php

// One racer for a shared limit: racer.php STORE_URL NAME RULES KEY TRIES

declare(strict_types=1);

use Sluicegate\Limiter;

[, $url, $name, $rules, $key, $tries] = $argv;
$key = (string) (int) $key === $key ? (int) $key : $key;
$tries = (int) $tries;
$limiter = new Limiter($name, $rules, store: $url);

echo "ready\n";
fgets(STDIN);

$granted = 0;
$start = hrtime(true);
for ($i = 0; $i < $tries; $i++) {
    if ($limiter->consume($key)->allowed) {
        $granted++;
    }
}
printf("%d %d %.6F\n", $tries, $granted, (hrtime(true) - $start) / 1e9);
