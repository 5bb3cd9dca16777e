<?php

declare(strict_types=1);

use Sluicegate\Http\PlainMiddleware;
use Sluicegate\Limiter;

$outer = new PlainMiddleware(new Limiter('outer', '9/hour'));
$inner = new PlainMiddleware(new Limiter('inner', '1/hour'), onRefused: static fn (string $name): string => "no $name");
$greet = static fn (string $name): string => "hello $name";

echo $outer->handle('Ada', static fn (string $name): string => $inner->handle($name, $greet));
echo ' of ', PlainMiddleware::decision()->limit;
