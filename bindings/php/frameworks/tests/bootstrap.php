<?php

declare(strict_types=1);

require __DIR__ . '/../../autoload.php';
require_once 'Illuminate/autoload.php';
require_once 'Symfony/Component/RateLimiter/autoload.php';

foreach (['Process', 'Scratch', 'Server', 'Stores'] as $class) {
    require __DIR__ . "/../../tests/Harness/$class.php";
}
foreach (glob(__DIR__ . '/Harness/*.php') as $file) {
    require $file;
}

// No test may touch the user's default store.
putenv('SLUICEGATE_STORE=memory://');
$_SERVER['SLUICEGATE_STORE'] = $_ENV['SLUICEGATE_STORE'] = 'memory://';

printf(
    "Symfony %s, Laravel %s\n",
    Symfony\Component\HttpKernel\Kernel::VERSION,
    Illuminate\Foundation\Application::VERSION,
);
