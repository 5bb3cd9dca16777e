<?php

declare(strict_types=1);

use Symfony\Component\HttpFoundation\Request;

require __DIR__ . '/autoload.php';

(new App\Kernel('prod', false))->handle(Request::createFromGlobals())->send();
