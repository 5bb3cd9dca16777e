<?php

declare(strict_types=1);

use Sluicegate\Tests\Harness\Server;

require __DIR__ . '/../Harness/Server.php';

$server = new Server('redis');
$limiter = new Sluicegate\InFlightLimiter('downloads', 1, lease: 3600, store: $server->url());
// The exception's trace then keeps whatever the package passed around.
ini_set('zend.exception_ignore_args', '0');
pcntl_async_signals(true);
pcntl_signal(SIGALRM, fn () => throw new DomainException());

if ($argv[1] === 'asleep') {
    $held = $limiter->acquire('a');
} else {
    $server->order('freeze');
}
$parent = getmypid();
if (pcntl_fork() === 0) {
    usleep(300_000);
    posix_kill($parent, SIGALRM);
    $server->order('resume');
    posix_kill(getmypid(), SIGKILL);
}
try {
    $limiter->acquire('a', timeout: INF);
} catch (DomainException $exception) {
    unset($held);
    echo 'interrupted, then ', $limiter->acquire('a')->reason;
}
pcntl_wait($status);
