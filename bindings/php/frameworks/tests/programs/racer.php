<?php

declare(strict_types=1);

// Says that it is ready, waits for its input to end, and prints how many of its tries got through: racer.php URL

use Illuminate\Cache\RateLimiting\Limit;
use Sluicegate\Symfony\RateLimiterFactory;
use Sluicegate\Tests\Frameworks\Harness\Laravel;

require __DIR__ . '/../Harness/Laravel.php';
require_once 'Symfony/Component/RateLimiter/autoload.php';

$laravel = Laravel::on($argv[1]);
$laravel->limiter()->for('both', fn () => [Limit::perHour(150)->by('wide'), Limit::perHour(100)->by('narrow')]);
$laravel->route('/', 'throttle:both');
$config = ['id' => 'api', 'policy' => 'fixed_window', 'limit' => 100, 'interval' => '1 hour'];
$factory = new RateLimiterFactory($config, $argv[1]);
$tries = [
    // Work in the callback is what lets Laravel's own `attempt` overshoot.
    'attempt' => fn () => $laravel->limiter()->attempt('key', 100, fn () => usleep(200), 3600),
    'throttle' => fn () => $laravel->get('/')->isOk(),
    'symfony' => fn () => $factory->create('key')->consume()->isAccepted(),
];

echo "ready\n";
stream_get_contents(STDIN);
echo json_encode(array_map(fn (Closure $try): int => count(array_filter(range(1, 50), $try)), $tries));
