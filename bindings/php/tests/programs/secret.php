<?php

declare(strict_types=1);

use Sluicegate\{Limiter, Store};

// As on a developer's machine: traces have their arguments, in full.
ini_set('zend.exception_ignore_args', '0');
ini_set('zend.exception_string_param_max_len', '1000');

$url = $argv[1];
$limiter = new Limiter('api', '1/hour', $url);
$mistakes = [
    fn () => new Store("$url&colour=red"),
    fn () => new Store("$url\0"),
    fn () => new Store(str_replace('rediss:', 'reddis:', $url)),
    fn () => new Store(str_replace('open', 'open/', $url)),
    fn () => new Limiter('api', 'often', $url),
    fn () => new Limiter(name: 'api', rules: '1/hour', store: $url, onError: 'shrug'),
    fn () => new Limiter('api', '1/hour', [$url]),
    fn () => (new Limiter('api', '1/hour', $url, onError: 'raise'))->consume('a'),
];
// Called where they are, since a trace would show a closure that was an argument, with its variables.
foreach ($mistakes as $mistake) {
    try {
        $mistake();
    } catch (Throwable $exception) {
        echo 'caught ', $exception::class, "\n$exception\n";
        var_dump($exception);
    }
}
foreach ([$limiter, $limiter->store, $limiter->store->url(), $limiter->store->stats()] as $value) {
    var_dump($value);
    var_export($value);
    echo print_r($value, true), json_encode($value), "\n";
}
