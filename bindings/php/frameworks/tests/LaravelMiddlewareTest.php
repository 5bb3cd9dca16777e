<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use PHPUnit\Framework\TestCase;
use Sluicegate\InFlightLimiter;
use Sluicegate\Laravel\Middleware;
use Sluicegate\Limiter;
use Sluicegate\Tests\Frameworks\Harness\Laravel;

/** What the table of HTTP cases can't see. */
final class LaravelMiddlewareTest extends TestCase
{
    private Laravel $laravel;

    protected function setUp(): void
    {
        $this->laravel = new Laravel();
    }

    public function testTheInnerMiddlewaresHeadersWin(): void
    {
        $this->laravel->app->instance('outer', new Middleware(new Limiter('outer', '9/minute')));
        $this->laravel->app->instance('inner', new Middleware(new Limiter('inner', '5/minute')));
        $this->laravel->route('/', 'outer', 'inner');
        $this->assertSame(['"inner";r=4;t=60'], $this->laravel->get('/')->headers->all('RateLimit'));
    }

    public function testAWorkerThatOutlivesARequestFreesItsSlotsOnTerminating(): void
    {
        $slots = new InFlightLimiter('slots', 1);
        $this->laravel->app->bind('slots', fn () => new Middleware($slots, key: fn () => 'all'));
        $this->laravel->route('/', 'slots');
        $kernel = $this->laravel->app->make(Kernel::class);

        $response = $kernel->handle($request = Request::create('/'));
        $this->assertFalse($slots->acquire('all')->allowed);
        $kernel->terminate($request, $response);
        $this->assertTrue($slots->acquire('all')->allowed);
    }

    public function testAsGlobalMiddlewareItCountsRequestsThatMatchNoRoute(): void
    {
        $this->laravel->app->instance('all', new Middleware(new Limiter('all', '1/minute')));
        $this->laravel->app->make(Kernel::class)->pushMiddleware('all');
        $this->assertSame([404, 429], $this->laravel->statuses('/one', '/two'));
    }

    public function testPerRouteIsAnErrorInGlobalMiddleware(): void
    {
        $this->laravel->app->instance('all', new Middleware(new Limiter('all', '1/minute'), perRoute: true));
        $this->laravel->app->make(Kernel::class)->pushMiddleware('all');
        $this->laravel->route('/');
        $this->assertStringContainsString('put it on a route', $this->laravel->get('/')->exception->getMessage());
    }

    public function testPerRouteKeysHaveTheTemplateAndItsDomain(): void
    {
        $limiter = new Limiter('routes', '1/minute');
        $this->laravel->app->instance('routes', new Middleware($limiter, perRoute: true));
        $this->laravel->app['router']->domain('{shop}.example')->get('/', fn () => 'shop')->middleware('routes');
        $this->laravel->route('/users/{id}', 'routes');
        $this->laravel->statuses('/users/1', 'http://a.example/');
        $expected = ['/users/{id}|192.0.2.1', '{shop}.example/|192.0.2.1'];
        $this->assertEqualsCanonicalizing($expected, [...$limiter->keys()]);
    }
}
