<?php

declare(strict_types=1);

use Sluicegate\{ConfigException, InFlightLimiter, Limiter};
use Sluicegate\Tests\Harness\{Alarm, Closing};

require __DIR__ . '/../Harness/Alarm.php';
require __DIR__ . '/../Harness/Closing.php';
require __DIR__ . '/../Harness/Eventually.php';

$queue = fn () => new Limiter('queue', '1/hour queue=1', $argv[1]);
$acquire = fn () => (new InFlightLimiter('slots', 1, 3600, $argv[1]))->acquire('a');
$lease = $acquire();

$queue()->consume('a');
Alarm::duringWait($queue(), Closing::thePackagesStream(...));
try {
    $queue()->wait('a');
} catch (ConfigException $exception) {
    echo $exception->getMessage(), "\n";
}
printf("used %d, renewed %d, then %s\n", $queue()->usage('a')[0]->used, $lease->renew(), $acquire()->reason);
