<?php

declare(strict_types=1);

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\RateLimiter;
use Illuminate\Support\Facades\Route;
use Sluicegate\InFlightLimiter;
use Sluicegate\Laravel\Middleware;
use Sluicegate\Laravel\ServiceProvider;
use Sluicegate\Limiter;

$app = require __DIR__ . '/bootstrap.php';

// With Composer, package discovery does this.
$app->register(ServiceProvider::class);

// Laravel's own way, unchanged.
RateLimiter::for('api', fn (Request $request) => Limit::perMinute(5)->by($request->ip()));
Route::get('/', fn () => "Hello\n")->middleware('throttle:api');

// Sluicegate's rules, and one report at a time.
$app->singleton('limit.reports', fn () => new Middleware([
    new Limiter('reports', '3/minute; 20/day'),
    new InFlightLimiter('reports', 1),
]));
Route::get('/report', fn () => "Your report\n")->middleware('limit.reports');

$kernel = $app->make(Kernel::class);
$request = Request::capture();
$kernel->terminate($request, $kernel->handle($request)->send());
