<?php

/** Has PHP-FPM keep a contender's classes, so that no request loads one. */

declare(strict_types=1);

namespace Sluicegate\Benches;

require __DIR__ . '/contenders.php';

$job = json_decode(getenv('JOB'));
if ($job->contender === 'sluicegate') {
    require __DIR__ . '/../../bindings/php/preload.php';
} else {
    load($job->contender);
    make($job)(['preload', 'preload']);
}
