<?php

declare(strict_types=1);

[, $url, $how] = $argv;
$limiter = new Sluicegate\Limiter('api', '1/hour queue=5', $url);
$limiter->consume('a');

pcntl_async_signals(true);
pcntl_signal(SIGALRM, function () use ($limiter, $how): void {
    echo $limiter->usage('a')[0]->used, " while waiting\n";
    match ($how) {
        'throw' => throw new DomainException(),
        'exit' => exit,
        'fatal' => str_repeat('x', 1 << 30),
    };
});
ini_set('memory_limit', '32M');
pcntl_alarm(1);
try {
    $limiter->wait('a');
} catch (DomainException) {
    // Nothing later gets the chance to make the refund.
    posix_kill(getmypid(), SIGKILL);
}
