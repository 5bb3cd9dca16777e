<?php

declare(strict_types=1);

use Sluicegate\{ConfigException, InFlightLimiter, Limiter};
use Sluicegate\Tests\Harness\Alarm;

require __DIR__ . '/../Harness/Alarm.php';
require __DIR__ . '/../Harness/Eventually.php';

$queue = fn () => new Limiter('queue', '1/hour queue=1', $argv[1]);
$acquire = fn () => (new InFlightLimiter('slots', 1, 3600, $argv[1]))->acquire('a');
$lease = $acquire();

// A cost above the burst is counted before its wait.
Alarm::duringWait($queue(), function (): void {
    // The only way for a program to close handles that it still has.
    foreach (get_resources('stream') as $stream) {
        if (stream_get_meta_data($stream)['stream_type'] === 'user-space') {
            fclose($stream);
        }
    }
});
try {
    $queue()->wait('a', 2);
} catch (ConfigException $exception) {
    echo $exception->getMessage(), "\n";
}
printf("used %d, renewed %d, then %s\n", $queue()->usage('a')[0]->used, $lease->renew(), $acquire()->reason);
