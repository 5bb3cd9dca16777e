<?php

declare(strict_types=1);

// The table's basic routes, behind Laravel's own `throttle`.

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\Route;
use Sluicegate\Laravel\ServiceProvider;
use Sluicegate\Limiter;

$app = require __DIR__ . '/../../../../examples/laravel/bootstrap.php';
$app->register(ServiceProvider::class);

foreach (json_decode(file_get_contents(getenv('ROUTES')), true) as ['path' => $path, 'limits' => [$limit]]) {
    [$rule] = (new Limiter($limit['name'], $limit['rules']))->rules();
    // Laravel cuts a decay to whole seconds, and a thirtieth of a minute has no exact decimal.
    $minutes = ($rule->period + 0.5) / 60;
    Route::get($path, fn () => 'served')->middleware("throttle:$rule->count,$minutes,{$limit['name']}");
}

$kernel = $app->make(Kernel::class);
$request = Request::capture();
$kernel->terminate($request, $kernel->handle($request)->send());
