<?php

/** Makes one scenario's calls on a store, and prints their answers: on-call.php SCENARIO URL */

declare(strict_types=1);

use Illuminate\Auth\{AuthManager, GenericUser};
use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Http\Request;
use Sluicegate\Laravel\ThrottleRequests;
use Sluicegate\Limiter;
use Sluicegate\Symfony\RateLimiterFactory;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Symfony\Component\RateLimiter\Exception\MaxWaitDurationExceededException;

require __DIR__ . '/../../../autoload.php';
require_once 'Illuminate/autoload.php';
require_once 'Symfony/Component/RateLimiter/autoload.php';
require __DIR__ . '/../Harness/Laravel.php';

[, $scenario, $url] = $argv;

$laravel = Laravel::on($url, ['sluicegate.name' => 'shop']);
$limiters = [
    'api' => fn (Request $it) => Limit::perMinute(2)->by($it->user()?->id ?? $it->ip()),
    'login' => fn (Request $it) => Limit::perMinute(2)->by("ada@example.com|{$it->ip()}"),
    'upload' => fn () => Limit::perMinute(2)->by("user:{$laravel->app['auth']->id()}"),
    'token' => fn (Request $it) => Limit::perMinute(2)->by($it->user() ? 'secret42|1203.0.113.9' : 'secret'),
    'anonymous' => fn () => Limit::perMinute(2)->by('secret'),
    'pair' => fn (Request $it) => [Limit::perHour(9)->by('all'), Limit::perMinute(1)->by($it->ip())],
];
foreach ($limiters as $name => $limits) {
    $laravel->limiter()->for($name, $limits);
    $laravel->route("/$name", "throttle:$name");
}
$laravel->route('/plain', 'throttle:2,1');
$laravel->app->bind('by-token', fn () => new class ($laravel->limiter()) extends ThrottleRequests {
    protected function resolveRequestSignature($request)
    {
        return sha1('secret');
    }
});
$laravel->route('/subclass', 'by-token:2,1');

$get = fn (string $path, string $address = '203.0.113.9', ?int $id = null): int
    => $laravel->get($path, $address, $id === null ? null : new GenericUser(['id' => $id]))->getStatusCode();

$clients = function () use ($laravel, $get): array {
    $request = Request::create('/anonymous')->setUserResolver(fn () => throw new LogicException('asked for the user'));
    $statuses = [
        $laravel->send($request)->getStatusCode(),
        $get('/api', id: 42),
        $get('/api'),
        $get('/plain', id: 42),
        $get('/plain', '2001:db8::1'),
        $get('/login', '2001:db8::1', 1),
        $get('/token', id: 42),
        $get('/subclass', id: 42),
    ];
    $laravel->app['config']->set(['auth.defaults.guard' => 'own', 'auth.guards.own.driver' => 'own']);
    $laravel->app->singleton('auth', fn ($app) => new AuthManager($app));
    $laravel->app['auth']->viaRequest('own', fn () => new GenericUser(['id' => 7]));
    return [...$statuses, $get('/upload')];
};

$symfony = function () use ($url): array {
    $config = ['id' => 'shop', 'policy' => 'token_bucket', 'limit' => 1, 'rate' => ['interval' => '1 hour']];
    $answers = [];
    foreach (['own', '1/day', '1/day burst=1'] as $key) {
        $key === 'own' || (new Limiter('shop', 'unlimited', $url))->setOverride($key, key: $key);
        $limiter = (new RateLimiterFactory($config, $url))->create($key);
        array_push($answers, (int) $limiter->consume()->isAccepted(), (int) $limiter->consume()->isAccepted());
        try {
            $limiter->reserve(1, 1);
        } catch (MaxWaitDurationExceededException) {
            $answers[] = 0;
        }
    }
    return $answers;
};

echo implode(' ', match ($scenario) {
    'clients' => $clients(),
    'throttle' => array_map(fn () => $get('/api', id: 42), range(1, 5)),
    'pair' => array_map(fn () => $get('/pair'), range(1, 3)),
    'attempt' => array_map(fn () => (int) $laravel->limiter()->attempt('mail', 1, fn () => true), range(1, 3)),
    'hit' => array_map(
        fn () => $laravel->limiter()->tooManyAttempts('mail', 2) ? 0 : $laravel->limiter()->hit('mail'),
        range(1, 5),
    ),
    'touched' => [
        $get('/api', id: 42),
        $laravel->limiter()->hit(md5('api42')),
        $laravel->limiter()->tooManyAttempts(md5('api42'), 2),
        $get('/api', id: 42),
    ],
    'symfony' => $symfony(),
});
