<?php

declare(strict_types=1);

require __DIR__ . '/../../autoload.php';

if (!isset($_GET['meet'])) {
    exit(Sluicegate\metrics());
}
(new Sluicegate\Limiter('page', '2/hour'))->consume('a');

// No worker answers until three have a request each.
touch("$_GET[meet]/worker-" . getmypid());
for ($tries = 0; $tries < 3000 && count(glob("$_GET[meet]/worker-*")) < 3; $tries++) {
    usleep(10_000);
}
echo getmypid();
