<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Auth\GenericUser;
use Illuminate\Cache\RateLimiter;
use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Container\Container;
use Illuminate\Http\Request;
use Illuminate\Http\Response;
use Illuminate\Queue\Middleware\RateLimited;
use Illuminate\Queue\Middleware\ThrottlesExceptions;
use Illuminate\Support\Carbon;
use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Sluicegate\Tests\Frameworks\Harness\Outcome;

/** Makes the same random calls on an application with the provider and on one without. */
final class LaravelComparisonTest extends TestCase
{
    protected function tearDown(): void
    {
        Carbon::setTestNow();
    }

    public function testTheFacadeAnswersAsLaravelsOwnDoes(): void
    {
        $this->compare(2500, function (Laravel $laravel): mixed {
            $limiter = $laravel->limiter();
            $key = self::oneOf('a', 7, 'jöhn|::1', 'john|::1');
            $most = self::oneOf(0, 1, 3, '4', 2.5, PHP_INT_MAX);
            $decay = self::oneOf(10, 60, 90.0, new \DateInterval('PT2M'), Carbon::now()->addSeconds(30));
            $result = self::oneOf(null, 0, '', false, 'sent', new \DomainException('failed'));
            $callback = fn () => $result instanceof \Exception ? throw $result : $result;
            $amount = mt_rand(1, 3);
            [$method, $arguments] = self::oneOf(
                ['attempt', [$most, $callback, $decay]],
                ['attempt', [$most, $callback]],
                ['hit', [$decay]],
                ['hit', []],
                ['increment', [$decay, $amount]],
                ['decrement', [$decay, $amount]],
                ['tooManyAttempts', [$most]],
                ['attempts', []],
                ['remaining', [$most]],
                ['retriesLeft', [$most]],
                ['availableIn', []],
                ['cleanRateLimiterKey', []],
                mt_rand(0, 3) ? ['attempts', []] : ['clear', []],
            );
            $emptiesTheCount = $method === 'decrement' && $limiter->attempts($key) <= $amount;
            return method_exists(RateLimiter::class, $method) && !$emptiesTheCount
                ? [$method, Outcome::of(fn () => $limiter->$method($key, ...$arguments))]
                : null;
        });
    }

    public function testThrottleAnswersAsLaravelsOwnDoes(): void
    {
        $routes = ['3,1', '5,2', '2|4,1,split', 'quota,1,own', 'several', 'twice', 'custom', 'none', 'shut', 'after'];
        $prepare = function (Laravel $laravel) use ($routes): void {
            $slowDown = fn (Request $request, array $headers) => new Response('slow down', 420, $headers);
            $failures = method_exists(Limit::class, 'after')
                ? Limit::perMinute(2)->after(fn (Response $response) => $response->isNotFound())
                : Limit::perMinute(2);
            $limiters = [
                // Whether a refusal is charged to earlier limits depends on the version, so the tightest is first.
                'several' => fn (Request $it) => [Limit::perMinute(2)->by($it->ip()), Limit::perHour(9000)->by('all')],
                'twice' => fn () => [Limit::perMinute(4), Limit::perMinute(50)],
                'custom' => fn () => Limit::perMinutes(2, 3)->response($slowDown),
                'none' => fn () => Limit::none(),
                'shut' => fn () => new Response('closed', 403),
                'after' => fn () => $failures,
            ];
            array_walk($limiters, fn (\Closure $limits, string $name) => $laravel->limiter()->for($name, $limits));
            array_walk($routes, fn (string $limit, int $path) => $laravel->route("/$path", "throttle:$limit"));
        };
        $user = new class (['id' => 1, 'quota' => 2]) extends GenericUser {
            public function hasAttribute(string $name): bool
            {
                return isset($this->$name);
            }
        };
        $statuses = [];
        $this->compare(700, function (Laravel $laravel) use ($routes, $user, &$statuses): array {
            $route = array_rand($routes);
            $path = "/$route?status=" . self::oneOf(200, 404);
            $who = str_starts_with($routes[$route], 'quota') ? $user : self::oneOf(null, $user);
            $response = $laravel->get($path, self::oneOf('192.0.2.1', '192.0.2.2'), $who);
            $statuses[$response->getStatusCode()] = true;
            $headers = array_diff_key($response->headers->all(), ['date' => 0]);
            return [$routes[$route], $response->getStatusCode(), $response->getContent(), $headers];
        }, $prepare, pace: 12);
        $this->assertEqualsCanonicalizing([200, 403, 404, 420, 429], array_keys($statuses));
    }

    public function testQueueMiddlewareAnswersAsLaravelsOwnDoes(): void
    {
        $job = new class {
            public function release(int $delay): string
            {
                return "released for $delay";
            }
        };
        $this->compare(300, function () use ($job): mixed {
            $middleware = self::oneOf(
                unserialize(serialize(new RateLimited('mail'))),
                (new RateLimited('mail'))->dontRelease(),
                (new ThrottlesExceptions(2, 10))->by('flaky'),
            );
            $work = mt_rand(0, 3) ? fn () => throw new \Exception('failed') : fn () => 'ran';
            return Outcome::of(fn () => $middleware->handle($job, $work));
        }, fn (Laravel $laravel) => $laravel->limiter()->for('mail', fn () => Limit::perMinute(3)));
    }

    private function compare(int $steps, \Closure $call, ?\Closure $prepare = null, int $pace = 4): void
    {
        $answers = [];
        foreach ([false, true] as $provider) {
            mt_srand(1);
            Carbon::setTestNow('2030-01-01');
            $laravel = new Laravel(provider: $provider);
            $this->assertSame($provider, $laravel->limiter()::class !== RateLimiter::class);
            $this->assertSame($laravel->app, Container::getInstance());
            $prepare && $prepare($laravel);
            for ($step = 0; $step < $steps; $step++) {
                // No decay is a multiple of 7: Laravel 8's array cache keeps an entry for a second too long.
                Carbon::setTestNow(Carbon::now()->addSeconds(mt_rand(1, $pace) === 1 ? 7 * mt_rand(1, 2) : 0));
                $answers[$step][] = $call($laravel);
            }
        }
        foreach ($answers as $step => [$theirs, $ours]) {
            $this->assertSame($theirs, $ours, "step $step");
        }
    }

    private static function oneOf(mixed ...$choices): mixed
    {
        return $choices[array_rand($choices)];
    }
}
