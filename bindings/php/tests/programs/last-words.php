<?php

declare(strict_types=1);

use Sluicegate\Tests\Harness\{Alarm, Server};

require __DIR__ . '/../Harness/Alarm.php';
require __DIR__ . '/../Harness/Eventually.php';
require __DIR__ . '/../Harness/Server.php';

[, $how, $log] = $argv;
ini_set('error_log', $log);
ini_set('log_errors', '0');
ini_set('display_errors', '0');
ini_set('memory_limit', '32M');

$server = new Server('redis');
$limiter = new Sluicegate\Limiter('api', '1/hour queue=5', $server->url('on_error=deny'));
$limiter->consume('b');

if ($how === 'destructor') {
    $server->order('kill');
    $service = new class ($limiter) {
        public function __construct(private Sluicegate\Limiter $limiter)
        {
        }

        public function __destruct()
        {
            $this->limiter->consume('a');
        }
    };
    exit;
}

// The first call to miss the server is the refund of this wait. After a fatal error, that is the request's last act.
Alarm::duringWait($limiter, function () use ($server, $how): void {
    $server->order('kill');
    $how === 'exit' ? exit : str_repeat('x', 1 << 30);
});
$limiter->wait('a', 2);
