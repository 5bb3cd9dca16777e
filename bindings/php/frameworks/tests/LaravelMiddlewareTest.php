<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Auth\GenericUser;
use Illuminate\Auth\SessionGuard;
use Illuminate\Contracts\Auth\UserProvider;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\RedirectResponse;
use Illuminate\Http\Request;
use Illuminate\Session\ArraySessionHandler;
use Illuminate\Session\Store as Session;
use PHPUnit\Framework\TestCase;
use Sluicegate\InFlightLimiter;
use Sluicegate\Laravel\Middleware;
use Sluicegate\Limiter;
use Sluicegate\Tests\Frameworks\Harness\GlobalMiddleware;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Symfony\Component\HttpFoundation\Response;

/** What the table of HTTP cases can't see. */
final class LaravelMiddlewareTest extends TestCase
{
    private Laravel $laravel;

    protected function setUp(): void
    {
        $this->laravel = new Laravel();
    }

    protected function tearDown(): void
    {
        Request::setTrustedProxies([], 0);
    }

    public function testTheRequestAndTheRefusalHookHaveTheShadowResults(): void
    {
        $real = new Limiter('real', '1/hour', 'memory://');
        $middleware = new Middleware(
            [new Limiter('trial', '0/hour', $real->store, shadow: true), $real],
            onRefused: $answer = fn (Request $request) => new Response(json_encode(Middleware::shadows($request))),
        );
        $this->assertSame([], Middleware::shadows(Request::create('/')));
        foreach (['served', 'refused'] as $outcome) {
            $body = $middleware->handle(Request::create('/'), $answer)->getContent();
            $this->assertSame('[{"limiter":"trial","reason":"too_large"}]', $body, $outcome);
        }
    }

    public function testTheClientIsLaravelsButNeverOneThatItCouldForge(): void
    {
        $hops = ['HTTP_X_FORWARDED_FOR' => '198.51.100.1, 203.0.113.7, 10.0.0.2'];
        $both = $hops + ['HTTP_FORWARDED' => 'for=198.51.100.2, for=203.0.113.8'];
        $hosted = $hops + ['HTTP_HOST' => 'shop.on-forge.com'];
        $conflicting = Request::HEADER_FORWARDED | Request::HEADER_X_FORWARDED_FOR;
        $cases = [
            'no setting' => ['10.0.0.1', $hops, null],
            'a list' => ['203.0.113.7', $hops, ['10.0.0.0/8']],
            'a list without the peer' => ['10.0.0.1', $hops, ['10.0.0.2']],
            'everyone' => ['10.0.0.2', $hops, '*'],
            'every network' => ['10.0.0.2', $hops, ['0.0.0.0/0']],
            'every network, by Forwarded' => ['203.0.113.8', $both, ['0.0.0.0/0'], Request::HEADER_FORWARDED],
            'a header that is not trusted' => ['10.0.0.1', ['HTTP_FORWARDED' => 'for=198.51.100.2'], ['0.0.0.0/0']],
            'a Host that earns trust' => ['10.0.0.1', $hosted, null],
            'that Host, and everyone' => ['10.0.0.2', $hosted, '*'],
            'its own list' => ['203.0.113.7', $hops, '*', null, '10.0.0.0/8'],
            'its own empty list' => ['10.0.0.1', $hops, '*', null, []],
        ];
        foreach ($cases as $case => $row) {
            $this->assertSame([$row[0]], self::keysOf(...\array_slice($row, 1)), $case);
        }
        Request::setTrustedProxies(['10.0.0.0/8'], $conflicting);
        $this->assertSame(['10.0.0.1'], self::keysOf($both, false));
    }

    public function testAFailedLoginCountsThoughItRedirects(): void
    {
        $users = $this->createStub(UserProvider::class);
        $users->method('retrieveByCredentials')->willReturn(new GenericUser(['id' => 1, 'password' => '']));
        $users->method('validateCredentials')->willReturnCallback(fn ($user, $given) => $given['password'] === 'right');
        $guard = new SessionGuard('web', $users, new Session('test', new ArraySessionHandler(1)));
        $guard->setDispatcher($this->laravel->app['events']);
        $this->laravel->app->instance('login', new Middleware(new Limiter('login', '1/hour'), count: 'failed'));
        $this->laravel->app['router']->middleware('login')->get('/{password}', fn (string $password)
            => new RedirectResponse($guard->attempt(['password' => $password]) ? '/home' : '/login'));
        $this->assertSame([302, 302, 302, 429], $this->laravel->statuses('/right', '/right', '/wrong', '/right'));
    }

    public function testAnExceptionThatIsRenderedAsARedirectHasFailed(): void
    {
        $this->laravel->app->instance('form', new Middleware(new Limiter('form', '1/hour'), count: 'failed'));
        $this->laravel->app['router']->middleware('form')->get('/', fn () => throw new class extends \Exception {
            public function render(): RedirectResponse
            {
                return new RedirectResponse('/form');
            }
        });
        $this->assertSame([302, 429], $this->laravel->statuses('/', '/'));
    }

    public function testACountFunctionIsAskedAboutAnAbortButNotACrash(): void
    {
        $count = fn (Request $request, Response $response) => $response->getStatusCode() === 401;
        $this->laravel->app->instance('some', new Middleware(new Limiter('some', '2/hour'), count: $count));
        $this->laravel->app['router']->middleware('some')->get('/{status}', fn (int $status)
            => $status === 500 ? throw new \DomainException() : abort($status));
        $this->assertSame([404, 401, 500, 429], $this->laravel->statuses('/404', '/401', '/500', '/404'));
    }

    public function testARefusalsHeadersAreExposedBesideTheApplicationsOwn(): void
    {
        GlobalMiddleware::handleCors($this->laravel->app, 'api', 'X-Own');
        $this->laravel->app->instance('api', new Middleware(new Limiter('api', '1/hour'), headers: 'none'));
        $this->laravel->route('/api', 'api');
        $origin = ['HTTP_ORIGIN' => 'https://a.example'];
        $exposed = fn () => $this->laravel->send(Request::create('/api', server: $origin))
            ->headers->all('Access-Control-Expose-Headers');
        $this->assertSame([['X-Own'], ['X-Own', 'Retry-After']], [$exposed(), $exposed()]);
    }

    public function testAPostThatCallsItselfAPreflightIsCounted(): void
    {
        $this->laravel->app->instance('none', new Middleware(new Limiter('none', '0/hour')));
        $this->laravel->app['router']->middleware('none')->any('/', fn () => 'served');
        $preflight = ['HTTP_ORIGIN' => 'https://a.example', 'HTTP_ACCESS_CONTROL_REQUEST_METHOD' => 'GET'];
        $status = fn (string $method, array $server)
            => $this->laravel->send(Request::create('/', $method, server: $server + $preflight))->getStatusCode();
        $this->assertSame(200, $status('OPTIONS', []));
        $this->assertSame(429, $status('POST', ['HTTP_X_HTTP_METHOD_OVERRIDE' => 'OPTIONS']));
    }

    public function testNestedMiddlewaresDescribeTheLimitWithTheLeastLeft(): void
    {
        $this->laravel->app->instance('outer', new Middleware(new Limiter('outer', '9/minute')));
        $this->laravel->app->instance('inner', new Middleware(new Limiter('inner', '5/minute')));
        $this->laravel->route('/', 'outer', 'inner');
        $this->assertSame(['"inner";r=4;t=60'], $this->laravel->get('/')->headers->all('RateLimit'));
        $this->laravel->route('/reversed', 'inner', 'outer');
        $this->assertSame(['"inner";r=3;t=60'], $this->laravel->get('/reversed')->headers->all('RateLimit'));
    }

    public function testA429HasFailedOnlyIfTheHandlerSaysSo(): void
    {
        $this->laravel->app->instance('login', new Middleware(new Limiter('login', '1/hour'), count: 'failed'));
        $this->laravel->app['router']->middleware('login')->get('/{mark}', function (Request $request, string $mark) {
            $mark === 'marked' && Middleware::markFailed($request);
            abort(429, 'its own');
        });
        $isServed = fn (string $path): bool => isset($this->laravel->get($path)->exception);
        $this->assertSame([true, true, true, false], array_map($isServed, ['/no', '/no', '/marked', '/no']));
    }

    public function testParametersAreRefused(): void
    {
        $this->laravel->app->instance('limit.api', new Middleware(new Limiter('api', '100/minute')));
        $this->laravel->route('/', 'limit.api:2,1');
        $message = $this->laravel->get('/')->exception->getMessage();
        $this->assertStringContainsString('takes no parameters, and got ":2,1"', $message);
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

    /** What a request from 10.0.0.1 is counted under. With `false` for its proxies, there is no TrustProxies. */
    private static function keysOf(array $server, mixed $proxies, ?int $headers = null, mixed $own = null): array
    {
        $laravel = new Laravel();
        if ($proxies !== false) {
            GlobalMiddleware::trustProxies($laravel->app, $proxies, $headers);
        }
        $limiter = new Limiter('clients', '1/hour');
        $laravel->app->instance('clients', new Middleware($limiter, trustedProxies: $own));
        $laravel->route('/', 'clients');
        $laravel->send(Request::create('/', server: $server + ['REMOTE_ADDR' => '10.0.0.1']));
        return [...$limiter->keys()];
    }
}
