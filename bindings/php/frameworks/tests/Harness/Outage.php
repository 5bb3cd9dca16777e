<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks\Harness;

use Sluicegate\Tests\Harness\Scratch;
use Sluicegate\Tests\Harness\Server;

/** A Redis that has been killed. */
final class Outage
{
    /** @param \Closure(Server): void $test What it logs is dropped. */
    public static function during(\Closure $test): void
    {
        $server = new Server('redis');
        $server->order('kill');
        $log = ini_set('error_log', Scratch::folder() . '/log');
        try {
            $test($server);
        } finally {
            ini_set('error_log', $log);
        }
    }
}
