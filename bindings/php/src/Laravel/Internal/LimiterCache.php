<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Cache\RateLimiter as LaravelLimiter;
use Illuminate\Contracts\Cache\Factory as Caches;
use Illuminate\Contracts\Cache\Repository;
use Illuminate\Contracts\Cache\Store as CacheStore;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Foundation\Application;
use Sluicegate\ConfigException;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;

/**
 * The cache that Laravel's own limiter counts in, and the store that covers as much.
 *
 * @internal
 */
final class LimiterCache
{
    /** The drivers that no other user or machine can share, so that the default store covers as much. */
    private const PRIVATE_DRIVERS = ['array', 'null', 'octane'];
    /** Laravel would wait for a slow server, where a failed call counts on this machine alone. */
    private const TIMEOUT = '2s';

    public readonly string $driver;
    private readonly Config $config;
    private readonly string $name;

    public function __construct(private readonly Application $app)
    {
        /** @var Config $config */
        $config = $app->make('config');
        $this->config = $config;
        $this->name = (string) ($config->get('cache.limiter') ?? $config->get('cache.default') ?? 'null');
        $this->driver = (string) ($this->setting('driver') ?? $this->name);
    }

    /**
     * The store on the cache's server, under the cache's prefix; null unless that is Redis or Memcached.
     *
     * @throws \InvalidArgumentException If no store is the same as that cache.
     */
    public function url(): ?string
    {
        if ($this->driver === 'redis') {
            $name = $this->setting('connection') ?: 'default';
            $redis = new RedisConnection($this->config->get('database.redis', []), $name);
            return $redis->url($this->query($redis->prefix()));
        }
        if ($this->driver !== 'memcached') {
            return null;
        }
        if (array_filter($this->setting('sasl') ?? []) !== []) {
            throw new ConfigException("the cache \"$this->name\" uses SASL");
        }
        $servers = $this->setting('servers') ?: throw new ConfigException("the cache \"$this->name\" has no servers");
        return 'memcached://' . implode(',', array_map($this->memcachedAddress(...), $servers))
            . '?' . http_build_query($this->query(''), '', '&', PHP_QUERY_RFC3986);
    }

    /**
     * Throws the reason, if the store of url() or else the default one would cover less than this limiter does.
     *
     * @throws \InvalidArgumentException|SluicegateException
     */
    public function checkCovers(LaravelLimiter $limiter): void
    {
        /** @var Repository $own */
        $own = (new \ReflectionProperty(LaravelLimiter::class, 'cache'))->getValue($limiter);
        if ($own->getStore() !== $this->store()) {
            throw new ConfigException("the application has given its limiter a cache other than \"$this->name\"");
        }
        $url = $this->url();
        if ($url !== null) {
            $this->checkWorks($url);
        } elseif (!\in_array($this->driver, self::PRIVATE_DRIVERS, true)) {
            throw new ConfigException("other machines or users may share the $this->driver cache \"$this->name\"");
        }
    }

    /** A server that suits Laravel may refuse scripts, or be too old. Once it has worked, a failure is an outage. */
    private function checkWorks(#[\SensitiveParameter] string $url): void
    {
        $hasWorked = new Marker($this->app, $url);
        if (!$hasWorked->isSet()) {
            (new Limiter('laravel-check', '1/second fixed_window', $url, onError: 'raise'))->charge('');
            $hasWorked->set();
        }
    }

    /** @return array<string, string> */
    private function query(string $clientPrefix): array
    {
        return ['prefix' => "$clientPrefix{$this->store()->getPrefix()}sluicegate:", 'timeout' => self::TIMEOUT];
    }

    /** @param array{host: string, port?: int|string|null} $server */
    private function memcachedAddress(array $server): string
    {
        $host = $server['host'];
        if (str_starts_with($host, '/')) {
            throw new ConfigException("the cache \"$this->name\" is on a Unix socket");
        }
        $isIpv6 = filter_var($host, FILTER_VALIDATE_IP, FILTER_FLAG_IPV6) !== false;
        return ($isIpv6 ? "[$host]" : $host) . ':' . ((int) ($server['port'] ?? 0) ?: 11211);
    }

    private function store(): CacheStore
    {
        /** @var Caches $caches */
        $caches = $this->app->make('cache');
        return $caches->store($this->name)->getStore();
    }

    private function setting(string $key): mixed
    {
        return $this->config->get("cache.stores.$this->name.$key");
    }
}
