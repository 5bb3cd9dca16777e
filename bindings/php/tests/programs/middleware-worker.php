<?php

declare(strict_types=1);

use Sluicegate\Http\PlainMiddleware;
use Sluicegate\Limiter;

$limiter = new Limiter('worker', '9/hour');
$limit = new PlainMiddleware($limiter, key: static fn (): string => 'all');
foreach ([1, 2, 3] as $request) {
    $limit->handle($request, static fn () => $limit->handle($request, static fn () => null));
}
echo "used {$limiter->usage('all')[0]->used}";
