<?php

declare(strict_types=1);

namespace Sluicegate\Laravel;

use Illuminate\Cache\RateLimiter as LaravelLimiter;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Routing\Middleware\ThrottleRequests as LaravelThrottle;
use Illuminate\Support\Env;
use Illuminate\Support\Facades\Facade;
use Illuminate\Support\ServiceProvider as LaravelProvider;
use Sluicegate\Internal\Library;
use Sluicegate\Laravel\Internal\Counters;
use Sluicegate\Laravel\Internal\LimiterCache;
use Sluicegate\Laravel\Internal\Marker;
use Sluicegate\Laravel\Internal\RateLimiter;
use Sluicegate\LibraryException;
use Sluicegate\Store;

/**
 * Puts Laravel's rate limiter and its `throttle` middleware on a Sluicegate store.
 *
 * With no store named, Laravel's own limiter stays in place if:
 * - no store URL fits the cache's connection, as for Memcached with SASL or on a socket, Predis's own sharding or
 *   replication, or a custom client;
 * - the server has yet to accept a call from Sluicegate, as when its user may not run scripts, or its certificate can't
 *   be verified. After the first success, a failure is an outage;
 * - the application has bound a limiter with another cache.
 *
 * Empty files in storage/framework/cache record the first success, and when the last warning was logged.
 */
final class ServiceProvider extends LaravelProvider
{
    private const SECONDS_BETWEEN_WARNINGS = 3600;

    public function register(): void
    {
        // Copied into the configuration, since `.env` isn't read once that is cached.
        /** @var Config $config */
        $config = $this->app->make('config');
        $config->set('sluicegate', $config->get('sluicegate', []) + [
            'store' => Env::get('SLUICEGATE_STORE'),
            'name' => Env::get('SLUICEGATE_NAME'),
        ]);

        $this->app->singletonIf(Store::class, fn () => new Store($this->isIsolatedTest() ? 'memory://' : $this->url()));
        $this->app->singleton(Counters::class, $this->counters(...));
        $this->app->extend(LaravelLimiter::class, $this->replace(...));
        Facade::clearResolvedInstance(LaravelLimiter::class);
        $this->app->bind(LaravelThrottle::class, ThrottleRequests::class);
    }

    /** Gives Laravel's own limiter back if Sluicegate's wouldn't work, or would cover less. */
    private function replace(LaravelLimiter $original): LaravelLimiter
    {
        try {
            Library::ffi();
            if ($this->namedUrl() === null) {
                (new LimiterCache($this->app))->checkCovers($original);
            }
            return new RateLimiter($original, fn (): Counters => $this->app->make(Counters::class));
        } catch (LibraryException $exception) {
            $this->warn($exception->getMessage());
        } catch (\Throwable $exception) {
            // Whatever it is about the application's settings, Laravel's limiter can still work.
            $this->warn("{$exception->getMessage()}. To count in Sluicegate, name a store in SLUICEGATE_STORE");
        }
        return $original;
    }

    /** Not in Laravel's log: `composer install` gets here, and would create that as a user other than PHP-FPM's. */
    private function warn(string $reason): void
    {
        $hasWarned = new Marker($this->app, PHP_SAPI . $reason);
        if (!$hasWarned->isSet(self::SECONDS_BETWEEN_WARNINGS) && \function_exists('error_log')) {
            error_log("sluicegate: Laravel's own rate limiter stays in place: $reason");
            $hasWarned->set();
        }
    }

    private function counters(): Counters
    {
        $name = $this->app->make('config')->get('sluicegate.name');
        if ($this->isIsolatedTest()) {
            return new Counters(new Store('memory://?clock=manual'), $name ?: $this->ownName(), followsCarbon: true);
        }
        $url = $this->url();
        // On the cache's server its prefix keeps applications apart, and those that shared counts still do.
        $usualName = $url === $this->namedUrl() ? $this->ownName() : 'laravel';
        return new Counters(new Store($url), $name ?: $usualName, followsCarbon: false);
    }

    /** Null stands for the default store. */
    private function url(): ?string
    {
        return $this->namedUrl() ?? (new LimiterCache($this->app))->url();
    }

    /** The process may have the variable although the configuration was cached without it. */
    private function namedUrl(): ?string
    {
        return $this->app->make('config')->get('sluicegate.store') ?: getenv('SLUICEGATE_STORE', true) ?: null;
    }

    /** Such a test expects to start with no counts, and to travel in time. */
    private function isIsolatedTest(): bool
    {
        return $this->app->runningUnitTests() && (new LimiterCache($this->app))->driver === 'array';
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
