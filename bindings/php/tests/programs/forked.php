<?php

declare(strict_types=1);

$limiter = new Sluicegate\Limiter('api', '500/hour', $argv[1]);
$granted = (int) $limiter->consume('a')->allowed;

// A child's exit status is what it was granted.
for ($child = 0; $child < 8; $child++) {
    if (pcntl_fork() === 0) {
        exit(count(array_filter(range(1, 200), fn () => $limiter->consume('a')->allowed)));
    }
}
while (pcntl_wait($status) > 0) {
    $granted += pcntl_wifexited($status) ? pcntl_wexitstatus($status) : 1000;
}
echo "$granted granted, then {$limiter->consume('a')->reason}\n";
