<?php

declare(strict_types=1);

$lease = (new Sluicegate\InFlightLimiter('downloads', 1, (float) $argv[2], $argv[1]))->acquire('a');
echo $lease->reason;
posix_kill(getmypid(), SIGKILL);
