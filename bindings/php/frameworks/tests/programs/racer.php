<?php

declare(strict_types=1);

// For each line `WAY KEY` of its input, makes one try and prints whether it got through: racer.php URL

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Http\Request;
use Sluicegate\Symfony\RateLimiterFactory;
use Sluicegate\Tests\Frameworks\Harness\Laravel;

require __DIR__ . '/../Harness/Laravel.php';
require_once 'Symfony/Component/RateLimiter/autoload.php';

$laravel = Laravel::on($argv[1]);
$laravel->limiter()->for('both', fn (Request $request) => [
    Limit::perHour(1000)->by('all'),
    Limit::perHour(1)->by($request->query('key')),
]);
$laravel->route('/', 'throttle:both');
$config = ['id' => 'api', 'policy' => 'fixed_window', 'limit' => 1, 'interval' => '1 hour'];
$factory = new RateLimiterFactory($config, $argv[1]);

while ([$way, $key] = fscanf(STDIN, '%s %s')) {
    echo (int) match ($way) {
        // Work in the callback is what lets Laravel's own `attempt` overshoot.
        'attempt' => $laravel->limiter()->attempt($key, 1, fn () => usleep(200), 3600),
        'throttle' => $laravel->get("/?key=$key")->isOk(),
        'symfony' => $factory->create($key)->consume()->isAccepted(),
    }, "\n";
}
