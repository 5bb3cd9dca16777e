<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Cache\ArrayStore;
use Illuminate\Cache\RateLimiter as LaravelLimiter;
use Illuminate\Cache\Repository;
use Illuminate\Redis\RedisServiceProvider;
use PHPUnit\Framework\TestCase;
use Sluicegate\Laravel\Internal\RedisConnection;
use Sluicegate\Limiter;
use Sluicegate\Store;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Sluicegate\Tests\Harness\Process;
use Sluicegate\Tests\Harness\Scratch;
use Sluicegate\Tests\Harness\Server;

/** Where Laravel's limiter counts when no store is named. */
final class LaravelStoreTest extends TestCase
{
    private const REDIS = ['driver' => 'redis', 'connection' => 'cache', 'prefix' => ''];

    private string $storage;
    private string $ownLog;

    protected function setUp(): void
    {
        $this->storage = Scratch::folder();
        mkdir("$this->storage/framework/cache", recursive: true);
        touch("$this->storage/log");
        putenv('SLUICEGATE_STORE');
    }

    protected function tearDown(): void
    {
        putenv('SLUICEGATE_STORE=memory://');
        ini_set('error_log', $this->ownLog ?? ini_get('error_log'));
    }

    public function testApplicationsThatShareARedisCacheStillShareTheirCounts(): void
    {
        $url = strtok(Server::lasting('redis')->url(), '?');
        $redis = fn (string $prefix) => ['options' => ['prefix' => $prefix], 'cache' => ['url' => "$url/3"]];
        $hit = fn (string $prefix, string $key)
            => $this->laravel(self::REDIS, $redis($prefix), ['app.key' => $key])->limiter()->hit('key');
        $this->assertSame([1, 2, 1], [$hit('shop_', 'web'), $hit('shop_', 'api'), $hit('blog_', 'web')]);
        $this->assertSame(2, self::used("$url/3?prefix=shop_sluicegate:"));
        $this->assertSame("$url/3", $this->laravel(self::REDIS, $redis(''))->app->make(Store::class)->url());
    }

    public function testItLogsInOverTlsAndOverASocket(): void
    {
        $server = new Server('secure');
        $url = preg_replace('~&prefix=.*~', '', $server->url());
        $ca = explode('?ca=', $url)[1];
        $tls = ['host' => 'localhost', 'port' => (string) parse_url($url, PHP_URL_PORT), 'username' => 'limiter'];
        $tls['password'] = 'p@ss/w:rd#?';
        $socket = dirname($ca) . '/redis.sock';
        $connections = [
            ['phpredis', ['host' => 'tls://localhost', 'context' => ['stream' => ['cafile' => $ca]]] + $tls],
            ['predis', ['scheme' => 'tls', 'ssl' => ['cafile' => $ca]] + $tls],
            ['phpredis', ['url' => strtok($url, '?'), 'host' => '', 'context' => ['ssl' => ['cafile' => $ca]]]],
            ['phpredis', ['host' => $socket, 'port' => 0, 'password' => ['default', 'hunter2']]],
            ['predis', ['scheme' => 'unix', 'path' => $socket, 'host' => '127.0.0.1', 'password' => 'hunter2']],
        ];
        foreach ($connections as $index => [$client, $connection]) {
            $this->laravel(self::REDIS, ['client' => $client, 'cache' => $connection])->limiter()->hit('key');
            $this->assertSame([$index + 1, ''], [self::used($url), $this->log()]);
        }
    }

    public function testItCountsInACluster(): void
    {
        $server = new Server('cluster');
        $url = strtok($server->url(), '?');
        $this->laravel(self::REDIS, ['clusters' => ['cache' => self::hosts($url)]])->limiter()->hit('key');
        $this->assertSame(1, self::used($url));
    }

    public function testItCountsInMemcached(): void
    {
        $url = strtok(Server::lasting('memcached')->url(), '?');
        $cache = ['driver' => 'memcached', 'servers' => self::hosts($url), 'sasl' => [null, null]];
        $this->laravel($cache)->limiter()->hit('key');
        $this->assertSame(1, self::used($url));
    }

    public function testOtherWaysToDescribeRedis(): void
    {
        $sentinel = ['replication' => 'sentinel', 'service' => 'main'];
        $sentinel['parameters'] = ['password' => 'a b', 'database' => 2];
        $cases = [
            'redis+sentinel://:a%20b@one:26379,two:26380/main?db=2&sentinel_password=s' => [
                'client' => 'predis',
                'cache' => ['tcp://one:26379?password=s', ['host' => 'two', 'port' => 26380], 'options' => $sentinel],
            ],
            'rediss+cluster://u:p@one:7000?' => [
                'client' => 'predis',
                'options' => ['cluster' => 'redis', 'parameters' => ['username' => 'u', 'password' => 'p']],
                'clusters' => ['cache' => [['url' => 'rediss://one:7000', 'password' => null]]],
            ],
            'redis+cluster://:p@one:6379?' => [
                'clusters' => ['options' => ['password' => 'p'], 'cache' => [['host' => 'one', 'database' => 0]]],
            ],
            'redis://:123@[::1]:6379?db=1' => ['cache' => ['host' => '::1', 'password' => 123, 'database' => '1']],
        ];
        foreach ($cases as $url => $redis) {
            $this->assertSame($url, (new RedisConnection($redis, 'cache'))->url([]));
            $this->assertInstanceOf(Store::class, new Store($url));
        }
    }

    public function testWhereItWouldCoverLessLaravelsOwnStaysAndTheLogSaysWhyOnce(): void
    {
        $two = [['host' => 'one'], ['host' => 'two']];
        $url = strtok(Server::lasting('redis')->url(), '?');
        $wrongLogin = ['url' => $url, 'username' => 'nobody', 'password' => 'secret'];
        $cases = [
            'may share the file cache' => [['driver' => 'file', 'path' => $this->storage]],
            'uses SASL' => [['driver' => 'memcached', 'servers' => $two, 'sasl' => ['user', 'secret']]],
            'is on a Unix socket' => [['driver' => 'memcached', 'servers' => [['host' => "$this->storage/socket"]]]],
            'sharded by the client' => [self::REDIS, ['client' => 'predis', 'clusters' => ['cache' => $two]]],
            'a client other than' => [self::REDIS, ['client' => 'custom', 'cache' => $two[0]]],
            'has no host' => [self::REDIS, ['cache' => ['port' => 1]]],
            'the password is wrong' => [self::REDIS, ['cache' => $wrongLogin]],
        ];
        foreach ($cases as $words => $settings) {
            $class = fn () => $this->laravel(...$settings)->limiter()::class;
            $this->assertSame([LaravelLimiter::class, LaravelLimiter::class], [$class(), $class()], $words);
            $this->assertSame(1, preg_match_all("~stays in place: .*$words.*SLUICEGATE_STORE~", $this->log()), $words);
        }
        $this->assertStringNotContainsString('secret', $this->log());
    }

    public function testALimiterWithACacheOfItsOwnStays(): void
    {
        $laravel = $this->laravel(['driver' => 'array']);
        $own = new LaravelLimiter(new Repository(new ArrayStore()));
        $laravel->app->singleton(LaravelLimiter::class, fn () => $own);
        $this->assertSame($own, $laravel->limiter());
    }

    public function testAPrivateCacheOrANamedStoreIsReplaced(): void
    {
        $file = ['driver' => 'file', 'path' => $this->storage];
        foreach ([[['driver' => 'array']], [$file, [], ['sluicegate.store' => 'memory://']]] as $settings) {
            $this->assertNotSame(LaravelLimiter::class, $this->laravel(...$settings)->limiter()::class);
        }
    }

    public function testAServerThatHasWorkedIsKeptThroughAnOutage(): void
    {
        $server = new Server('redis');
        $redis = ['cache' => ['url' => strtok($server->url(), '?')], 'options' => ['prefix' => uniqid()]];
        $hit = fn () => $this->laravel(self::REDIS, $redis)->limiter()->hit('key');
        $hit();
        $server->order('kill');
        $this->assertSame(2, $hit());
    }

    public function testWithoutFfiOrTheLibraryLaravelsOwnWorks(): void
    {
        $cases = ['ffi.enable=true' => ['false', ''], "can't load its library" => ['true', "$this->storage/no.so"]];
        foreach ($cases as $words => [$ffi, $library]) {
            $command = ['php', '-d', "ffi.enable=$ffi", __DIR__ . '/programs/throttled.php'];
            $output = Process::run($command, ['SLUICEGATE_LIBRARY' => $library])->output;
            $this->assertMatchesRegularExpression("~^sluicegate: .* stays in place: .*$words.*\n200 429$~", $output);
        }
    }

    private function laravel(array $cache, array $redis = [], array $config = []): Laravel
    {
        $this->ownLog ??= ini_set('error_log', "$this->storage/log");
        $config += ['cache.limiter' => 'limits', 'cache.stores.limits' => $cache, 'database.redis' => $redis];
        $laravel = new Laravel($config + ['sluicegate.store' => null], 'production');
        $laravel->app->useStoragePath($this->storage);
        $laravel->app->register(RedisServiceProvider::class);
        // Laravel's driver needs the extension, which Sluicegate doesn't.
        $laravel->app['cache']->extend('memcached', fn () => new Repository(new ArrayStore()));
        return $laravel;
    }

    private function log(): string
    {
        return file_get_contents("$this->storage/log");
    }

    private static function used(string $url): int
    {
        $url .= (str_contains($url, '?') ? '&' : '?') . 'timeout=30s';
        return (new Limiter('laravel', '100/minute fixed_window', $url, onError: 'raise'))->usage('key')[0]->used;
    }

    private static function hosts(string $url): array
    {
        preg_match_all('~(127\.0\.0\.1):(\d+)~', $url, $addresses, PREG_SET_ORDER);
        return array_map(fn (array $address) => ['host' => $address[1], 'port' => $address[2]], $addresses);
    }
}
