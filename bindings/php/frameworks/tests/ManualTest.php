<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Auth\GenericUser;
use Nyholm\Psr7\{Response, ServerRequest};
use PHPUnit\Framework\TestCase;
use Psr\Http\Message\{ResponseInterface, ServerRequestInterface};
use Psr\Http\Server\RequestHandlerInterface;
use Sluicegate\Symfony\RateLimiterFactory;
use Sluicegate\Tests\Frameworks\Harness\{Laravel, SymfonyClock};
use Sluicegate\Tests\Harness\{Scratch, Stores};
use Symfony\Component\Config\FileLocator;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Loader\YamlFileLoader;

/** The manual's files that are parts of an application. tests/languages/docs.rs runs those that are whole programs. */
final class ManualTest extends TestCase
{
    public function testTheLaravelProviderLimitsEachUser(): void
    {
        require self::save('laravel.md', 'php title="app/Providers/AppServiceProvider.php"');
        $laravel = Laravel::on(Stores::shared() . '&clock=manual');
        $laravel->app->register('App\Providers\AppServiceProvider');
        $laravel->route('/', 'limit.api');

        $get = fn (int $id): int => $laravel->get('/', user: new GenericUser(['id' => $id]))->getStatusCode();
        $this->assertSame([...array_fill(0, 10, 200), 429, 200], array_map($get, [...array_fill(0, 11, 1), 2]));
    }

    public function testTheSymfonyServicesGiveALimiter(): void
    {
        require_once __DIR__ . '/../../../../examples/symfony/autoload.php';
        // PHP remembers which microtime() a call has found, so the other tests' clock must be there first.
        SymfonyClock::start();
        $container = new ContainerBuilder();
        (new YamlFileLoader($container, new FileLocator()))->load(self::save('symfony.md', 'yaml'), 'yaml');
        $container->getAlias(RateLimiterFactory::class . ' $apiLimiter')->setPublic(true);
        $container->compile(true);

        $limiter = $container->get(RateLimiterFactory::class . ' $apiLimiter')->create('ada');
        $this->assertSame([true, false], [$limiter->consume(100)->isAccepted(), $limiter->consume()->isAccepted()]);
    }

    public function testThePsr15MiddlewareLimitsEachUserByPlan(): void
    {
        if (!stream_resolve_include_path('Nyholm/Psr7/autoload.php')) {
            $this->markTestSkipped('This PHP has only the packages of Symfony and Laravel.');
        }
        require_once 'Nyholm/Psr7/autoload.php';
        require_once __DIR__ . '/../../tests/psr15/autoload.php';
        $middleware = require self::save('php-web.md', 'php title="config/rate-limit.php"');
        $handler = new class implements RequestHandlerInterface {
            public function handle(ServerRequestInterface $request): ResponseInterface
            {
                return new Response(204);
            }
        };

        $request = (new ServerRequest('GET', '/'))->withAttribute('user', 'ada');
        $send = fn (ServerRequestInterface $it): int => $middleware->process($it, $handler)->getStatusCode();
        $this->assertSame([...array_fill(0, 100, 204), 429], array_map($send, array_fill(0, 101, $request)));
        $this->assertSame(204, $send($request->withAttribute('plan', 'pro')));
    }

    /** Writes a guide's block to a file, and gives the file's path. */
    private static function save(string $guide, string $fence): string
    {
        $text = file_get_contents(__DIR__ . "/../../../../docs/guides/$guide");
        self::assertSame(1, preg_match('/```' . preg_quote($fence, '/') . '\n(.*?)```/s', $text, $block));
        $path = Scratch::folder() . '/block';
        file_put_contents($path, $block[1]);
        return $path;
    }
}
