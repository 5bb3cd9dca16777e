<?php

/** As little of a Laravel project as serves requests, in any version from 8. Yours has all this already. */

declare(strict_types=1);

use Illuminate\Cache\CacheServiceProvider;
use Illuminate\Config\Repository;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Http\Kernel as KernelContract;
use Illuminate\Filesystem\FilesystemServiceProvider;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap\BootProviders;
use Illuminate\Foundation\Exceptions\Handler;
use Illuminate\Foundation\Http\Kernel;
use Illuminate\Routing\Middleware\ThrottleRequests;
use Illuminate\Support\Facades\Facade;
use Illuminate\View\ViewServiceProvider;

// Debian's packages, in place of vendor/autoload.php.
require_once 'Illuminate/autoload.php';
require_once __DIR__ . '/../../bindings/php/autoload.php';

$app = new Application(__DIR__);
$app['env'] = 'production';
$app->instance('config', new Repository([
    'app' => ['name' => 'example'],
    'cache' => ['default' => 'array', 'stores' => ['array' => ['driver' => 'array']]],
    'logging' => ['default' => 'errorlog', 'channels' => ['errorlog' => ['driver' => 'errorlog']]],
    'view' => ['paths' => []],
]));
Facade::clearResolvedInstances();
Facade::setFacadeApplication($app);
$app->register(FilesystemServiceProvider::class);
$app->register(ViewServiceProvider::class);
$app->addDeferredServices(array_fill_keys((new CacheServiceProvider($app))->provides(), CacheServiceProvider::class));

$app->singleton(KernelContract::class, fn () => new class ($app, $app['router']) extends Kernel {
    protected $bootstrappers = [BootProviders::class];
    protected $routeMiddleware = ['throttle' => ThrottleRequests::class];
});
$app->singleton(ExceptionHandler::class, fn () => new class ($app) extends Handler {
    protected function shouldReturnJson(mixed $request, Throwable $e): bool
    {
        return true;
    }
});

return $app;
