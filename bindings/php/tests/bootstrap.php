<?php

declare(strict_types=1);

require __DIR__ . '/psr15/autoload.php';
require 'Nyholm/Psr7/autoload.php';

foreach (glob(__DIR__ . '/Harness/*.php') as $file) {
    require $file;
}

// The tests are of the package's own library, and none may touch the user's default store.
putenv('SLUICEGATE_LIBRARY');
putenv('SLUICEGATE_STORE=memory://');
