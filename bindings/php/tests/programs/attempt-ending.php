<?php

declare(strict_types=1);

ini_set('memory_limit', '8M');
ini_set('display_errors', '0');
ini_set('log_errors', '0');

[, $url, $ending] = $argv;
// As a framework's error handler does. It keeps every later shutdown function from running.
if ($ending === 'fatal') {
    register_shutdown_function(fn () => exit);
}
$attempt = (new Sluicegate\Limiter('login', '1/hour block=2h', $url))->attempt($ending);
echo $attempt->decision->reason;

switch ($ending) {
    case 'exit':
        exit;
    case 'exception':
        throw new DomainException();
    case 'late':
        register_shutdown_function($attempt->succeed(...));
        break;
    case 'fork':
        if (pcntl_fork() !== 0) {
            pcntl_wait($status);
            $attempt->succeed();
        }
        break;
    case 'fatal':
        for ($list = []; true; $list[] = str_repeat('x', 200)) {
        }
}
