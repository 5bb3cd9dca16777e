<?php

declare(strict_types=1);

// The example's application, with a limiter and its controller for each of the table's routes.
// phpcs:disable PSR1.Classes.ClassDeclaration.MissingNamespace, PSR1.Files.SideEffects

use App\HelloController;
use Sluicegate\Limiter;
use Sluicegate\Symfony\RateLimiterFactory;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

use function Symfony\Component\DependencyInjection\Loader\Configurator\inline_service;

require __DIR__ . '/../../../../examples/symfony/autoload.php';

final class TableKernel extends App\Kernel
{
    protected function configureContainer(ContainerConfigurator $container): void
    {
        parent::configureContainer($container);
        foreach (self::limits() as $path => ['name' => $name, 'rules' => $rules]) {
            [$rule] = (new Limiter($name, $rules))->rules();
            $config = ['id' => $name, 'policy' => 'fixed_window', 'limit' => $rule->count];
            $factory = inline_service(RateLimiterFactory::class)->args([$config + ['interval' => "$rule->period sec"]]);
            $container->services()->set($path, HelloController::class)->args([$factory])->public();
        }
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        foreach (array_keys(self::limits()) as $path) {
            $routes->add($path, $path)->controller($path);
        }
    }

    /** @return array<string, array{name: string, rules: string}> By path. */
    private static function limits(): array
    {
        $routes = json_decode(file_get_contents(getenv('ROUTES')), true);
        return array_map(current(...), array_column($routes, 'limits', 'path'));
    }
}

(new TableKernel('prod', false))->handle(Request::createFromGlobals())->send();
