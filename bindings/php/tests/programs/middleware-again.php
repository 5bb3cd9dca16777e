<?php

declare(strict_types=1);

use Nyholm\Psr7\Factory\Psr17Factory;
use Nyholm\Psr7\{Response, ServerRequest};
use Sluicegate\Http\{PlainMiddleware, Psr15Middleware};
use Sluicegate\Limiter;
use Sluicegate\Tests\Harness\Handler;

require __DIR__ . '/../psr15/autoload.php';
require __DIR__ . '/../Harness/Handler.php';
require 'Nyholm/Psr7/autoload.php';

$limiter = new Limiter('again', '9/hour');
$plain = new PlainMiddleware($limiter, count: 'failed');
$plain->handle(null, static fn () => null);
$plain->handle(null, static fn () => null);
(new Psr15Middleware($limiter, new Psr17Factory(), count: 'failed'))->process(
    new ServerRequest('GET', '/', serverParams: $_SERVER),
    new Handler(static function (ServerRequest $request): Response {
        Psr15Middleware::markFailed($request);
        return new Response();
    }),
);
echo "used {$limiter->usage('127.0.0.1')[0]->used}";
