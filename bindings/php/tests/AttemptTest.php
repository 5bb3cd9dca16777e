<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{ConfigException, Limiter};
use Sluicegate\Tests\Harness\Process;

final class AttemptTest extends TestCase
{
    public function testOnlyTheFirstEndDoesAnything(): void
    {
        $limiter = new Limiter('login', '1/hour block=2h block_max=1d', 'memory://?clock=manual');
        [$first, $refused] = [$limiter->attempt('a'), $limiter->attempt('a')];
        $refused->succeed();
        $this->assertSame([true, false, 1], [$first->allowed, $refused->allowed, $limiter->usage('a')[0]->used]);
        $first->succeed();
        $second = $limiter->attempt('a');
        $first->fail();
        $this->assertSame('limited', $limiter->peek('a')->reason);
        $second->fail();
        $second->succeed();
        $record = $limiter->store->inspect('login', 'a');
        $this->assertSame([1, 7200.0], [$record->sections[0]->used, $record->lastBlock]);
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::betweenProcesses */
    public function testAnAttemptFailsWithItsScriptUnlessThatSaysItSucceeded(string $url): void
    {
        $limiter = new Limiter('login', '1/hour block=2h', $url);
        $cases = ['exit' => 'blocked', 'exception' => 'blocked', 'fatal' => 'blocked', 'late' => 'ok', 'fork' => 'ok'];
        foreach ($cases as $ending => $reason) {
            $output = Process::program('attempt-ending', $url, $ending)->output;
            $this->assertSame(['ok', $reason], [$output, $limiter->peek($ending)->reason], $ending);
        }
    }

    public function testAnAttemptCannotBeSerialized(): void
    {
        $this->expectException(ConfigException::class);
        serialize((new Limiter('login', '1/hour', 'memory://'))->attempt('a'));
    }
}
