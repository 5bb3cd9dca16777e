<?php

declare(strict_types=1);

use Sluicegate\Tests\Harness\{Eventually, Server};

require __DIR__ . '/../Harness/Eventually.php';
require __DIR__ . '/../Harness/Server.php';

ini_set('error_log', $argv[1]);
$server = new Server('redis');
$limiter = new Sluicegate\Limiter('api', '9/hour', $server->url('on_error=deny'));
$limiter->consume('a');

// Enough failures to open the breaker, whose probing thread a child doesn't get.
$server->order('kill');
array_map($limiter->consume(...), range(1, 5));

$isChild = pcntl_fork() === 0;
if ($isChild) {
    $limiter->consume('a', 0);
    $server->order('start');
} else {
    pcntl_wait($status);
}
Eventually::holds('the store decides', fn () => !$limiter->peek('a')->degraded);
echo $isChild ? 'child ' : 'parent ', $limiter->consume('a')->remaining, "\n";
