<?php

declare(strict_types=1);

use Sluicegate\Internal\Call;

require __DIR__ . '/../../autoload.php';

// No public call can ask about an earlier request's handle.
if (isset($_GET['handle'])) {
    try {
        exit(getmypid() . ' ' . Call::text('sluicegate_limiter_rules', (int) $_GET['handle']));
    } catch (Sluicegate\ConfigException $exception) {
        exit(getmypid() . ' ' . $exception->getMessage());
    }
}

// As a framework's error handler does. It keeps every later shutdown function from running.
if ($_GET['ending'] === 'fatal, then exit') {
    register_shutdown_function(fn () => exit);
}
$limiter = new Sluicegate\Limiter('api', '1/hour');
echo getmypid(), ' ', $limiter->handle()->id, ' ';

ini_set('memory_limit', '8M');
ini_set('display_errors', '0');
$exhaust = function (): void {
    for ($list = []; true; $list[] = str_repeat("x", 200)) {
    }
};
match ($_GET['ending']) {
    'return' => null,
    'exit' => exit,
    'exception' => throw new DomainException(),
    'fatal', 'fatal, then exit' => $exhaust(),
    'fatal in shutdown' => register_shutdown_function(fn () => eval('class Twice {} class Twice {}')),
};
