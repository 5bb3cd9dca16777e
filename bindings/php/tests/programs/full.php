<?php

declare(strict_types=1);

use Sluicegate\{Limiter, Store, StoreException};

$store = new Store($argv[1]);
$fill = new Limiter('api', '1/hour', $store, onError: 'raise');
try {
    for ($key = 0; $key < 100_000; $key++) {
        $fill->consume($key);
    }
} catch (StoreException) {
    echo "raise: StoreException\n";
}
foreach (['deny', 'allow', 'local'] as $policy) {
    $decision = (new Limiter('api', '1/hour', $store, onError: $policy))->consume($key);
    echo "$policy: $decision->reason", $decision->degraded ? ', degraded' : '', "\n";
}
echo $store->stats()->degraded, "\n";
