<?php

/** A request that does nothing but make a limiter and decide once. `fpm.py` sends it. */

declare(strict_types=1);

namespace Sluicegate\Benches;

echo make(json_decode($_SERVER['JOB']))([$_SERVER['KEY']]) === 1 ? 'allowed' : 'refused';
