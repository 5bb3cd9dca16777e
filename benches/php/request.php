<?php

/** A request that does nothing but make a limiter and decide once. `fpm.py` sends it. */

declare(strict_types=1);

namespace Sluicegate\Benches;

require __DIR__ . '/contenders.php';

$job = json_decode($_SERVER['JOB']);
load($job->contender);
echo make($job)([$_SERVER['KEY']]) === 1 ? 'allowed' : 'refused';
