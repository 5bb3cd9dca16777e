<?php

declare(strict_types=1);

use Sluicegate\Tests\Harness\Alarm;

require __DIR__ . '/../Harness/Alarm.php';
require __DIR__ . '/../Harness/Eventually.php';

[, $url, $how] = $argv;
$limiter = new Sluicegate\Limiter('api', '1/hour queue=5', $url);

Alarm::duringWait($limiter, function () use ($limiter, $how): void {
    echo $limiter->usage('a')[0]->used, " while waiting\n";
    match ($how) {
        'throw' => throw new DomainException(),
        'exit' => exit,
        'fatal' => str_repeat('x', 1 << 30),
    };
});
ini_set('memory_limit', '32M');
try {
    // A cost above the burst is counted before its wait.
    $limiter->wait('a', 2);
} catch (DomainException) {
    // Nothing later gets the chance to make the refund.
    posix_kill(getmypid(), SIGKILL);
}
