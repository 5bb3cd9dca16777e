<?php

declare(strict_types=1);

// Works until it is killed, as tests/languages/crashes.rs describes: victim.php URL KEY

use Sluicegate\{InFlightLimiter, Limiter};

use function Sluicegate\consumeAll;

[, $url, $own] = $argv;
$total = new Limiter('total', '1000000000000/year fixed_window; 1000000000000/year', $url);
$logs = new Limiter('logs', '100/50ms', $url);
$slots = new InFlightLimiter('slots', 10_000, store: $url, lease: 0.5);

for ($turn = 1; consumeAll([[$total, 'all'], [$total, $own]])->allowed; $turn++) {
    $logs->consume($turn % 50);
    $lease = $slots->acquire('all');
    echo $turn % 10 === 0 ? '.' : '';
    $lease->release();
}
