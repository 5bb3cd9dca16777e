<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Limiter;
use Sluicegate\Tests\Harness\{Process, Server, Stores};

final class ProcessTest extends TestCase
{
    public function testForkedChildrenShareOneExactLimitWithTheirParent(): void
    {
        $this->assertSame("500 granted, then limited\n", Process::program('forked', Stores::shared())->output);
    }

    public function testForkedChildrenConnectForThemselvesAndLeaveTheirParentsConnectionOpen(): void
    {
        $server = new Server('redis');
        $before = $server->connections();
        $this->assertSame("500 granted, then limited\n", Process::program('forked', $server->url())->output);
        $this->assertSame(1 + 8, $server->connections() - $before);
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::betweenProcesses */
    public function testAChildThatIsForkedInARequestOrAWaitGivesNothingBack(string $url): void
    {
        $output = Process::program('forked-in-request', $url)->output;
        $this->assertSame("the slot is held\nwaiting, used 2\nthe request used 1\n", $output);
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::betweenProcesses */
    public function testClosingEveryHandleDuringAWaitEndsItAndGivesAllBack(string $url): void
    {
        $output = Process::program('closed-in-use', $url)->output;
        $this->assertSame("the waiter handle has been closed\nused 0, renewed 0, then ok\n", $output);
    }

    public function testASignalHandlersCallsNeverAlterTheDecisionTheyInterrupt(): void
    {
        $this->assertSame("0 wrong\n", Process::program('signalled')->output);
    }

    public function testALimiterWorksUntilTheLastDestructor(): void
    {
        $this->assertSame("shutdown ok\ndestructor ok\noutput ok\n", Process::program('late')->output);
    }

    public function testTheRacerCountsWithOtherProcesses(): void
    {
        $url = Stores::shared();
        (new Limiter('race', '5/hour', $url))->consume('42', 2);
        $racer = __DIR__ . '/../../../examples/race/racer.php';
        $output = Process::run([__DIR__ . '/../run', $racer, $url, 'race', '5/hour', '42', '10'])->output;
        $this->assertMatchesRegularExpression('/^ready\n10 3 \d+\.\d+\n$/', $output);
    }
}
