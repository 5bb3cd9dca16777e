<?php

declare(strict_types=1);

$limiter = new Sluicegate\InFlightLimiter('downloads', 3, lease: 3600, store: $argv[1]);
[$released, $dropped, $kept] = array_map($limiter->acquire(...), ['a', 'a', 'a']);

if (pcntl_fork() === 0) {
    $own = $limiter->acquire('b');
    echo 'child ', json_encode([$kept->renew(), $own->renew()]), "\n";
    $released->release();
    unset($dropped);
    exit;
}
pcntl_wait($status);
echo 'parent ', json_encode([$kept->renew(), $limiter->acquire('a')->reason, $limiter->acquire('b')->remaining]), "\n";
