<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks\Harness;

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Http\Middleware\HandleCors;
use Illuminate\Http\Middleware\TrustProxies;
use Illuminate\Http\Request;

/** What a new Laravel project has in front of its routes. */
final class GlobalMiddleware
{
    public static function trustProxies(Application $app, array|string|null $proxies, ?int $headers = null): void
    {
        $app['config']->set('trustedproxy.proxies', $proxies);
        $app->instance(TrustProxies::class, new class ($headers) extends TrustProxies {
            public function __construct(?int $headers)
            {
                $this->headers = $headers ?? $this->headers;
            }
        });
        $app->make(Kernel::class)->pushMiddleware(TrustProxies::class);
    }

    /** Laravel 8 has no HandleCors, so there a function sets the same two headers in the same way. */
    public static function handleCors(Application $app, string $path, string ...$exposed): void
    {
        $app['config']->set('cors', [
            'paths' => [$path],
            'allowed_origins' => ['*'],
            'allowed_methods' => ['*'],
            'exposed_headers' => $exposed,
        ]);
        $headers = ['Access-Control-Allow-Origin' => '*', 'Access-Control-Expose-Headers' => implode(', ', $exposed)];
        $app->make(Kernel::class)->pushMiddleware(class_exists(HandleCors::class)
            ? HandleCors::class
            : fn (Request $request, \Closure $next)
                => tap($next($request), fn ($response) => $response->headers->add(array_filter($headers))));
    }
}
