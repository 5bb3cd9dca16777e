<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Sluicegate\Tests\Harness\Process;
use Sluicegate\Tests\Harness\Server;
use Sluicegate\Tests\Harness\Stores;

final class RaceTest extends TestCase
{
    private const ROUNDS = 40;

    public function testRacingProcessesGetExactlyTheLimit(): void
    {
        $servers = [Server::lasting('redis')->url(), Server::lasting('memcached')->url()];
        foreach ([Stores::shared() . '&timeout=30s', ...$servers] as $url) {
            $racers = array_map(fn (): array => self::start($url), range(1, 4));
            foreach (['attempt', 'throttle', 'symfony'] as $way) {
                // A race shows only at the limit, so each round is for the one place of a new key.
                for ($round = 0; $round < self::ROUNDS; $round++) {
                    array_walk($racers, fn (array $racer) => fwrite($racer['input'], "$way $round\n"));
                    $answers = array_map(fn (array $racer) => fgets($racer['output']), $racers);
                    $this->assertEqualsCanonicalizing(["0\n", "0\n", "0\n", "1\n"], $answers, "$way on $url");
                }
            }
            $charged = Laravel::on($url)->limiter()->attempts(md5('bothall'));
            $this->assertSame(self::ROUNDS, $charged, 'no refusal is charged');
        }
    }

    public function testAChildThatThrowsOutOfItsParentsAttemptRefundsNothing(): void
    {
        $command = [__DIR__ . '/../../run', __DIR__ . '/programs/forked.php', Stores::shared()];
        $this->assertSame('1 attempt', Process::run($command)->output);
    }

    private static function start(string $url): array
    {
        $command = [__DIR__ . '/../../run', __DIR__ . '/programs/racer.php', $url];
        $process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes);
        return ['process' => $process, 'input' => $pipes[0], 'output' => $pipes[1]];
    }
}
