<?php

declare(strict_types=1);

namespace Sluicegate\Laravel;

use Illuminate\Cache\ArrayStore;
use Illuminate\Cache\RateLimiter as LaravelLimiter;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Routing\Middleware\ThrottleRequests as LaravelThrottle;
use Illuminate\Support\Env;
use Illuminate\Support\Facades\Facade;
use Illuminate\Support\ServiceProvider as LaravelProvider;
use Sluicegate\Laravel\Internal\Counters;
use Sluicegate\Laravel\Internal\RateLimiter;
use Sluicegate\Store;

/** Puts Laravel's rate limiter and its `throttle` middleware on a Sluicegate store. */
final class ServiceProvider extends LaravelProvider
{
    public function register(): void
    {
        // Copied into the configuration, since `.env` isn't read once that is cached.
        /** @var Config $config */
        $config = $this->app->make('config');
        $config->set('sluicegate', $config->get('sluicegate', []) + [
            'store' => Env::get('SLUICEGATE_STORE'),
            'name' => Env::get('SLUICEGATE_NAME'),
        ]);

        $this->app->singleton(Counters::class, $this->counters(...));
        $this->app->extend(
            LaravelLimiter::class,
            fn (LaravelLimiter $original): RateLimiter
                => new RateLimiter($original, fn (): Counters => $this->app->make(Counters::class)),
        );
        Facade::clearResolvedInstance(LaravelLimiter::class);
        $this->app->bind(LaravelThrottle::class, ThrottleRequests::class);
    }

    private function counters(): Counters
    {
        /** @var Config $config */
        $config = $this->app->make('config');
        $name = $config->get('sluicegate.name') ?: $this->ownName();
        return $this->isIsolatedTest()
            ? new Counters(new Store('memory://?clock=manual'), $name, followsCarbon: true)
            : new Counters(new Store($config->get('sluicegate.store') ?: null), $name, followsCarbon: false);
    }

    /** Such a test expects to start with no counts, and to travel in time. */
    private function isIsolatedTest(): bool
    {
        /** @var Config $config */
        $config = $this->app->make('config');
        $cache = $config->get('cache.limiter');
        return $this->app->runningUnitTests()
            && $this->app->make('cache')->store($cache)->getStore() instanceof ArrayStore;
    }

    /** Unlike its name or its folder, an application's key is its own, and the same in every server and release. */
    private function ownName(): string
    {
        /** @var Config $config */
        $config = $this->app->make('config');
        $identity = serialize($config->get(['app.name', 'app.env', 'cache.prefix']));
        return 'laravel:' . substr(hash_hmac('sha256', $identity, $config->get('app.key') ?: base_path()), 0, 16);
    }
}
