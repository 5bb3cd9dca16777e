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

    public static function shared(): string
    {
        return 'shared://' . Scratch::folder() . '/store?size=1MB';
    }
}
