<?php

/** Ends as it is told to, behind a middleware; with no ending, it says what that left in the store. */

declare(strict_types=1);

use Nyholm\Psr7\Factory\Psr17Factory;
use Nyholm\Psr7\{Response, ServerRequest};
use Sluicegate\{InFlightLimiter, Limiter};
use Sluicegate\Http\{PlainMiddleware, Psr15Middleware};
use Sluicegate\Tests\Harness\Handler;

require __DIR__ . '/../psr15/autoload.php';
require __DIR__ . '/../Harness/Handler.php';
require 'Nyholm/Psr7/autoload.php';

$limits = [$rate = new Limiter($_GET['name'], '5/hour'), $slots = new InFlightLimiter($_GET['name'], 1)];
$report = static function () use ($rate, $slots): void {
    echo "used {$rate->usage('127.0.0.1')[0]->used}, ", $slots->acquire('127.0.0.1')->allowed ? 'free' : 'held';
};
$ending = $_GET['ending'] ?? exit($report());

$application = static function () use ($ending): Response {
    match ($ending) {
        'return', 'status afterwards', 'fatal afterwards' => null,
        'exit' => exit,
        'exit with 401' => [http_response_code(401), exit],
        'exception' => [print 'begun', throw new RuntimeException()],
        'fatal' => [print 'begun', ini_set('memory_limit', '8M'), str_repeat('x', 1 << 24)],
        'exit in shutdown' => register_shutdown_function(static fn () => exit),
    };
    return new Response();
};
if ($_GET['middleware'] === 'plain') {
    (new PlainMiddleware($limits, count: 'failed'))->handle(null, $application);
} else {
    $request = new ServerRequest('GET', '/', serverParams: $_SERVER);
    (new Psr15Middleware($limits, new Psr17Factory(), count: 'failed'))->process($request, new Handler($application));
}
match ($ending) {
    'status afterwards' => http_response_code(401),
    'fatal afterwards' => throw new RuntimeException(),
    default => register_shutdown_function($report),
};
