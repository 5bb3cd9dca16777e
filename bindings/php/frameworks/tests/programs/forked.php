<?php

declare(strict_types=1);

use Sluicegate\Tests\Frameworks\Harness\Laravel;

require __DIR__ . '/../Harness/Laravel.php';

$limiter = Laravel::on($argv[1])->limiter();
try {
    $limiter->attempt('a', 5, fn () => pcntl_fork() === 0 ? throw new DomainException() : pcntl_wait($status), 3600);
} catch (DomainException) {
    exit;
}
echo $limiter->attempts('a'), ' attempt';
