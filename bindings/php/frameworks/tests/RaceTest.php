<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Sluicegate\Tests\Harness\Server;
use Sluicegate\Tests\Harness\Stores;

final class RaceTest extends TestCase
{
    public function testRacingProcessesGetExactlyTheLimit(): void
    {
        $servers = [Server::lasting('redis')->url(), Server::lasting('memcached')->url()];
        foreach ([Stores::shared() . '&timeout=30s', ...$servers] as $url) {
            $racers = array_map(fn (): array => self::start($url), range(1, 6));
            array_walk($racers, fn (array $racer) => $this->assertSame("ready\n", fgets($racer['output'])));
            array_walk($racers, fn (array $racer) => fclose($racer['input']));
            $counts = array_map(fn (array $racer) => json_decode(stream_get_contents($racer['output']), true), $racers);

            foreach (['attempt', 'throttle', 'symfony'] as $way) {
                $this->assertSame(100, array_sum(array_column($counts, $way)), "$way on $url");
            }
            $this->assertSame(100, Laravel::on($url)->limiter()->attempts(md5('bothwide')), 'no refusal is charged');
        }
    }

    private static function start(string $url): array
    {
        $command = [__DIR__ . '/../../run', __DIR__ . '/programs/racer.php', $url];
        $process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes);
        return ['process' => $process, 'input' => $pipes[0], 'output' => $pipes[1]];
    }
}
