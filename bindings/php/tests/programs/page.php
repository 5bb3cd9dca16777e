<?php

declare(strict_types=1);

use Sluicegate\{LibraryException, Limiter};

use function Sluicegate\{attemptAll, clientKey, waitAll};

require $_GET['autoload'] ?? __DIR__ . '/../../autoload.php';

try {
    $limiter = new Limiter('page', '3/hour', $_GET['store'] ?? null, onError: 'raise');
} catch (LibraryException $exception) {
    exit($exception->getMessage());
}
$key = clientKey($_SERVER['REMOTE_ADDR'] ?? '127.0.0.1');

// Each of these needs a part of FFI that only preloaded code may use.
$limiter->refund($key, 0, waitAll([[$limiter, $key, 0]])->at);
attemptAll([[$limiter, $key]])->succeed();
$limiter->setOverride('unlimited', key: 'other', duration: 60);
$limiter->removeOverride(key: $limiter->overrides()[0]->pattern ?? 'other');
$decision = $limiter->consume($key);
foreach ($decision->headers() as $name => $value) {
    header("$name: $value");
}
echo $decision->reason, ' ', $limiter->usage($key)[0]->used, ' ', implode([...$limiter->keys()]);
