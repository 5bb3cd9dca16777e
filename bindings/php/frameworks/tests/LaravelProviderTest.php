<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Cache\RateLimiter as LaravelLimiter;
use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Filesystem\Filesystem;
use Illuminate\Foundation\PackageManifest;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\RateLimiter;
use PHPUnit\Framework\TestCase;
use Sluicegate\Laravel\ServiceProvider;
use Sluicegate\Limiter;
use Sluicegate\StoreException;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Sluicegate\Tests\Frameworks\Harness\Outage;
use Sluicegate\Tests\Frameworks\Harness\Outcome;
use Sluicegate\Tests\Harness\Scratch;
use Sluicegate\Tests\Harness\Server;
use Sluicegate\Tests\Harness\Stores;

final class LaravelProviderTest extends TestCase
{
    protected function tearDown(): void
    {
        Carbon::setTestNow();
    }

    public function testPackageDiscoveryFindsTheProvider(): void
    {
        $project = Scratch::folder();
        mkdir("$project/vendor/composer", recursive: true);
        $package = file_get_contents(__DIR__ . '/../../../../composer.json');
        file_put_contents("$project/vendor/composer/installed.json", "[$package]");
        $manifest = new PackageManifest(new Filesystem(), $project, "$project/packages.php");
        $this->assertSame([ServiceProvider::class], $manifest->providers());
    }

    public function testLimitersNamedOnLaravelsOwnAreKept(): void
    {
        $url = Stores::shared();
        $laravel = new Laravel(['sluicegate' => ['store' => $url, 'name' => 'shop']], 'production', provider: false);
        $original = RateLimiter::for('before', fn () => Limit::perMinute(1));
        $laravel->app->register(ServiceProvider::class);
        $original->for('after', fn () => Limit::perMinute(1));
        $laravel->route('/before', 'throttle:before');
        $laravel->route('/after', 'throttle:after');

        $this->assertSame([200, 429, 200, 429], $laravel->statuses('/before', '/before', '/after', '/after'));
        RateLimiter::hit('key');
        $this->assertSame(1, (new Limiter('shop', '5/minute fixed_window', $url))->usage('key')[0]->used);
    }

    public function testOnlyOneApplicationSharesItsCounts(): void
    {
        $url = Stores::shared();
        $hit = fn (array $config): int => Laravel::on($url, $config + ['app.key' => 'one'])->limiter()->hit('key');
        $this->assertSame([1, 2], [$hit([]), $hit([])]);
        foreach (['app.key', 'app.name', 'app.env', 'cache.prefix'] as $setting) {
            $this->assertSame(1, $hit([$setting => 'other']), $setting);
        }
        $named = ['sluicegate.name' => 'both'];
        $this->assertSame([1, 2], [$hit($named), $hit($named + ['app.key' => 'other'])]);
    }

    public function testTheEnvironmentFileIsCopiedIntoTheConfiguration(): void
    {
        $_SERVER['SLUICEGATE_NAME'] = 'shop';
        $config = (new Laravel())->app['config'];
        unset($_SERVER['SLUICEGATE_NAME']);
        $this->assertSame('shop', $config->get('sluicegate.name'));
    }

    public function testATestOnTheArrayCacheStartsAfreshAndTravelsInTime(): void
    {
        $config = ['sluicegate.store' => Stores::shared()];
        (new Laravel($config))->limiter()->hit('key');
        $limiter = (new Laravel($config))->limiter();
        Carbon::setTestNow('2001-01-01');
        $this->assertSame(1, $limiter->hit('key'));
        Carbon::setTestNow(Carbon::now()->addSeconds(59));
        $this->assertSame([1, 1], [$limiter->attempts('key'), $limiter->availableIn('key')]);
        Carbon::setTestNow(Carbon::now()->addSecond());
        $this->assertSame([0, 0], [$limiter->attempts('key'), $limiter->availableIn('key')]);
    }

    public function testThrottleObeysAMockOfTheFacade(): void
    {
        $laravel = new Laravel();
        $laravel->route('/', 'throttle:60,1');
        $mock = $this->createMock(RateLimiter::getFacadeRoot()::class);
        $mock->expects($this->once())->method('tooManyAttempts')->willReturn(true);
        $laravel->app->instance(LaravelLimiter::class, $mock);
        $this->assertSame([429], $laravel->statuses('/'));
    }

    public function testACountEndsWithItsWindowAtZero(): void
    {
        $limiter = (new Laravel())->limiter();
        $limiter->hit('key');
        $this->assertSame([0, 0], [$limiter->increment('key', 60, -5), $limiter->availableIn('key')]);
        $limiter->hit('key');
        $this->assertSame([true, false], [$limiter->resetAttempts('key'), $limiter->resetAttempts('key')]);
        $this->assertSame([0, 0], [$limiter->attempts('key'), $limiter->availableIn('key')]);
    }

    public function testADecayOfZeroCountsNothingAndOneOfYearsIsAnError(): void
    {
        $limiter = (new Laravel())->limiter();
        $this->assertSame([1, true], [$limiter->hit('key', 0), $limiter->attempt('key', 1, fn () => null, -1)]);
        $this->assertSame(0, $limiter->attempts('key'));
        $this->assertStringContainsString('366 days', Outcome::of(fn () => $limiter->hit('key', 400 * 86400)));
    }

    public function testAKeyMayHaveAnyLength(): void
    {
        $limiter = (new Laravel())->limiter();
        // Laravel's cleaning makes the second longer than it is.
        foreach ([str_repeat('x', 65536), str_repeat('€', 20000)] as $start) {
            $key = "{$start}a";
            $this->assertSame([1, 1, 2], array_map($limiter->hit(...), [$key, "{$start}b", $key]));
            $this->assertSame([2, true], [$limiter->attempts($key), $limiter->availableIn($key) > 0]);
            $this->assertFalse($limiter->attempt($key, 2, fn () => 'ran'));
            $limiter->clear($key);
            $this->assertSame([0, 1], [$limiter->attempts($key), $limiter->attempts("{$start}b")]);
        }
    }

    public function testASerializedLimiterWakesAsThatOfItsApplication(): void
    {
        $url = Stores::shared();
        $limiter = Laravel::on($url)->limiter();
        $limiter->hit('key');
        $job = serialize($limiter);
        Laravel::on($url)->limiter()->for('named', fn () => Limit::none());
        $woken = unserialize($job);
        $this->assertSame(2, $woken->hit('key'));
        $this->assertNotNull($woken->limiter('named'));
    }

    public function testAnAttemptCountsWhileItsCallbackRuns(): void
    {
        $limiter = (new Laravel())->limiter();
        $this->assertSame([false], $limiter->attempt('key', 1, fn () => [$limiter->attempt('key', 1, fn () => 1)]));
    }

    public function testARefusedRequestIsChargedToNoLimit(): void
    {
        $laravel = new Laravel();
        RateLimiter::for('both', fn () => [Limit::perMinute(5)->by('wide'), Limit::perMinute(1)->by('narrow')]);
        $laravel->route('/', 'throttle:both');
        $this->assertSame([200, 429, 429], $laravel->statuses('/', '/', '/'));
        $this->assertSame(1, RateLimiter::attempts(md5('bothwide')));
    }

    public function testADegradedAttemptThatThrowsIsRefunded(): void
    {
        Outage::during(function (Server $server): void {
            $limiter = Laravel::on($server->url('on_error=local'))->limiter();
            $outcome = Outcome::of(fn () => $limiter->attempt('kept', 1, fn () => throw new \DomainException(), 90));
            $this->assertStringStartsWith(\DomainException::class, $outcome);
            $this->assertSame(0, $limiter->attempts('kept'));
        });
    }

    public function testAnOutageKeepsTheAttemptsOfAnyDecay(): void
    {
        $log = ini_set('error_log', Scratch::folder() . '/log');
        $server = new Server('redis');
        $limiter = Laravel::on($server->url('on_error=local'))->limiter();
        $this->assertSame([1, 2], [$limiter->hit('key', 4500), $limiter->hit('key', 4500)]);
        $server->order('kill');
        $this->assertSame([true, 3], [$limiter->tooManyAttempts('key', 2), $limiter->hit('key', 4500)]);
        $this->assertEqualsWithDelta(4470, $limiter->availableIn('key'), 30);
        ini_set('error_log', $log);
    }

    public function testEveryCallFollowsTheFailurePolicy(): void
    {
        $calls = function (Server $server, string $policy): array {
            $laravel = Laravel::on($server->url("on_error=$policy"));
            $laravel->route('/', 'throttle:1,1');
            $limiter = $laravel->limiter();
            $attempt = fn () => $limiter->attempt('key', 1, fn () => 'ran', 90);
            $isOver = fn () => $limiter->tooManyAttempts('key', 1);
            $answers = [$isOver(), $attempt(), $attempt(), $isOver(), $limiter->availableIn('key') > 0];
            $limiter->clear('key');
            return [...$answers, $isOver(), ...$laravel->statuses('/', '/')];
        };
        Outage::during(function (Server $server) use ($calls): void {
            $this->assertSame([false, 'ran', false, true, true, false, 200, 429], $calls($server, 'local'));
            $this->assertSame([false, 'ran', 'ran', false, false, false, 200, 200], $calls($server, 'allow'));
            $this->assertSame([true, false, false, true, true, true, 429, 429], $calls($server, 'deny'));
            $this->assertStringStartsWith(StoreException::class, Outcome::of(fn () => $calls($server, 'raise')));
        });
    }
}
