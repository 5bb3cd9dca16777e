<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks\Harness;

use Illuminate\Cache\RateLimiter;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Http\Request;
use Illuminate\Http\Response as LaravelResponse;
use Sluicegate\Laravel\ServiceProvider;
use Symfony\Component\HttpFoundation\Response;

/** The example's application, without its routes. */
final class Laravel
{
    public readonly Application $app;

    /** @param array<string, mixed> $config */
    public function __construct(array $config = [], string $environment = 'testing', bool $provider = true)
    {
        $this->app = require __DIR__ . '/../../../../../examples/laravel/bootstrap.php';
        $this->app['env'] = $environment;
        $this->app['config']->set($config + ['logging.channels.errorlog.level' => 'emergency']);
        if ($provider) {
            $this->app->register(ServiceProvider::class);
        }
    }

    /** @param array<string, mixed> $config */
    public static function on(string $store, array $config = []): self
    {
        return new self($config + ['sluicegate.store' => $store], 'production');
    }

    public function limiter(): RateLimiter
    {
        return $this->app->make(RateLimiter::class);
    }

    /** A route that answers with the query's `status`, or 200. */
    public function route(string $path, string ...$middleware): void
    {
        $action = fn (Request $request) => new LaravelResponse('served', (int) $request->query('status', '200'));
        $this->app['router']->get($path, $action)->middleware($middleware);
    }

    public function get(string $path, string $address = '192.0.2.1', ?object $user = null): Response
    {
        $request = Request::create($path, server: ['REMOTE_ADDR' => $address]);
        $request->setUserResolver(fn () => $user);
        return $this->send($request);
    }

    public function send(Request $request): Response
    {
        $kernel = $this->app->make(Kernel::class);
        $response = $kernel->handle($request);
        $kernel->terminate($request, $response);
        return $response;
    }

    /** @return list<int> */
    public function statuses(string ...$paths): array
    {
        return array_map(fn (string $path): int => $this->get($path)->getStatusCode(), $paths);
    }
}
