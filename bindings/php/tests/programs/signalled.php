<?php

declare(strict_types=1);

$open = new Sluicegate\Limiter('open', 'unlimited', 'memory://');
$shut = new Sluicegate\Limiter('shut', '0/s', 'memory://');

pcntl_async_signals(true);
pcntl_signal(SIGUSR1, fn () => $open->consume('a'));
$parent = getmypid();
$child = pcntl_fork();
if ($child === 0) {
    for ($i = 0; $i < 2000; $i++) {
        posix_kill($parent, SIGUSR1);
        usleep(20);
    }
    exit;
}

$wrong = 0;
while (pcntl_waitpid($child, $status, WNOHANG) === 0) {
    $wrong += (int) $shut->consume('a')->allowed;
}
echo "$wrong wrong\n";
