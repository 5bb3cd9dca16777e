<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Fpm, Process, Scratch, Stores, Workload};

/** @group soak */
final class MemoryTest extends TestCase
{
    /** The heap's figure is exact, but for the allocator's caches and the threads that come and go. */
    private const MAX_GROWTH = ['allocated' => 32 << 10, 'resident' => 1 << 20];

    private ?Fpm $fpm = null;

    protected function tearDown(): void
    {
        $this->fpm?->stop();
    }

    /**
     * @testWith ["shared", 120000, 10000000]
     *           ["redis", 6000, 200000]
     */
    public function testAProcessStaysFlat(string $kind, int $calls, int $soakCalls): void
    {
        $rounds = intdiv(getenv('SOAK') ? $soakCalls : $calls, Workload::CALLS);
        $output = Process::program('workload', Stores::betweenProcesses()[$kind][0], "$rounds")->output;
        $report = json_decode($output, true) ?? $this->fail($output);
        $this->assertSame(0, $report['slots']);
        $this->assertFlat($report['before'], $report['after']);
    }

    /**
     * @testWith ["shared", "return", "done", 1000, 50000]
     *           ["redis", "return", "done", 100, 3000]
     *           ["shared", "time limit", "Maximum execution time", 200, 3000]
     *           ["redis", "time limit", "Maximum execution time", 30, 500]
     */
    public function testAWorkerStaysFlat(string $kind, string $ending, string $answer, int $count, int $soakCount): void
    {
        $page = Scratch::package() . '/tests/programs/workload-page.php';
        $this->fpm = new Fpm(['ffi.enable' => 'true'], ['SLUICEGATE_STORE' => Stores::betweenProcesses()[$kind][0]]);
        $describeAfter = function (int $requests) use ($page, $ending, $answer): array {
            for (; $requests > 0; $requests--) {
                $this->assertStringContainsString($answer, $this->fpm->body($page, ['ending' => $ending]));
            }
            return json_decode($this->fpm->body($page), true, flags: JSON_THROW_ON_ERROR);
        };
        $describeAfter(10);
        $before = $describeAfter(10);
        $after = $describeAfter(getenv('SOAK') ? $soakCount : $count);
        $this->assertSame([$before['worker'], 0], [$after['worker'], $after['slots']]);
        $this->assertFlat($before['memory'], $after['memory']);
    }

    private function assertFlat(array $before, array $after): void
    {
        foreach (self::MAX_GROWTH as $measure => $most) {
            $growth = $after[$measure] - $before[$measure];
            if (getenv('SOAK')) {
                fwrite(STDERR, "\n{$this->getName()}: $measure grew by $growth bytes");
            }
            $this->assertLessThan($most, $growth, $measure);
        }
    }
}
