<?php

/** The PHP contenders. Each function makes a limiter, and gives what counts the keys that it allows. */

declare(strict_types=1);

namespace Sluicegate\Benches;

use Closure;
use Redis;
use Sluicegate\Limiter;
use Symfony\Component\Cache\Adapter\ApcuAdapter;
use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\FlockStore;
use Symfony\Component\Lock\Store\RedisStore;
use Symfony\Component\RateLimiter\RateLimiterFactory;
use Symfony\Component\RateLimiter\Storage\CacheStorage;

/** Registers the contender's autoloaders. */
function load(string $contender): void
{
    $files = $contender === 'sluicegate'
        ? [__DIR__ . '/../../bindings/php/autoload.php']
        : array_map(fn (string $it) => "Symfony/Component/$it/autoload.php", ['RateLimiter', 'Cache', 'Lock']);
    foreach ($files as $file) {
        require_once $file;
    }
}

/** @return Closure(list<string>): int */
function sluicegate(object $job): Closure
{
    $limiter = new Limiter($job->name, $job->rules, store: $job->store);
    return static function (array $keys) use ($limiter): int {
        $allowed = 0;
        foreach ($keys as $key) {
            if ($limiter->consume($key)->allowed) {
                $allowed++;
            }
        }
        return $allowed;
    };
}

/** @return Closure(list<string>): int */
function symfony(object $job): Closure
{
    if (str_starts_with($job->store, 'redis')) {
        $redis = new Redis();
        $redis->connect(parse_url($job->store, PHP_URL_HOST), parse_url($job->store, PHP_URL_PORT));
        [$cache, $locks] = [new RedisAdapter($redis), new RedisStore($redis)];
    } else {
        // It makes a file for each key, in the run's folder, which is in memory.
        [$cache, $locks] = [new ApcuAdapter(), new FlockStore(dirname($job->keys))];
    }
    $rule = ['policy' => 'fixed_window', 'limit' => $job->limit, 'interval' => "$job->seconds seconds"];
    $factory = new RateLimiterFactory(['id' => $job->name] + $rule, new CacheStorage($cache), new LockFactory($locks));
    return static function (array $keys) use ($factory): int {
        $allowed = 0;
        foreach ($keys as $key) {
            if ($factory->create($key)->consume()->isAccepted()) {
                $allowed++;
            }
        }
        return $allowed;
    };
}

/** @return Closure(list<string>): int */
function make(object $job): Closure
{
    return $job->contender === 'sluicegate' ? sluicegate($job) : symfony($job);
}
