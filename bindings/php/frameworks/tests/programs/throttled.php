<?php

declare(strict_types=1);

use Sluicegate\Tests\Frameworks\Harness\Laravel;

require __DIR__ . '/../Harness/Laravel.php';

$laravel = Laravel::on('memory://');
$laravel->route('/', 'throttle:1,1');
echo implode(' ', $laravel->statuses('/', '/'));
