<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** The stores that every behaviour is tested on. */
final class Stores
{
    /** A data provider of new, empty stores' URLs, each with a manual clock. */
    public static function each(): array
    {
        return [
            'memory' => ['memory://?clock=manual'],
            'shared' => [self::shared() . '&clock=manual'],
            'redis' => [Server::lasting('redis')->url('clock=manual')],
        ];
    }

    /** A data provider of the stores that processes share, on the real clock. A failure is an exception. */
    public static function betweenProcesses(): array
    {
        return [
            'shared' => [self::shared() . '&timeout=30s&on_error=raise'],
            'redis' => [Server::lasting('redis')->url('on_error=raise')],
        ];
    }

    public static function shared(): string
    {
        return 'shared://' . Scratch::folder() . '/store?size=1MB';
    }
}
