<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Fpm, Process, Scratch, Stores};

final class PanicTest extends TestCase
{
    private string $script;
    private array $environment;
    private ?Fpm $fpm = null;

    protected function setUp(): void
    {
        $package = Scratch::package();
        $this->script = "$package/tests/programs/panic.php";
        $this->environment = [
            // Were PHP the first to load the library, it would bind it to the real clock.
            'LD_PRELOAD' => dirname(__DIR__, 3) . "/target/failing-clock.so $package/lib/libsluicegate.so",
            'PANIC_TRIGGER' => "$package/trigger",
            'SLUICEGATE_STORE' => Stores::shared() . '&on_error=raise',
        ];
    }

    protected function tearDown(): void
    {
        $this->fpm?->stop();
    }

    public function testAPanicIsAnExceptionAndTheKeyIsDecidedAfterwards(): void
    {
        foreach ([8, 7] as $left) {
            $process = Process::run(['sh', '-c', 'php "$0" 2>/dev/null', $this->script], $this->environment);
            $this->assertSame([0, self::story($left)], [$process->status, $process->output]);
        }
    }

    public function testAWorkerServesItsNextRequest(): void
    {
        $this->fpm = new Fpm(['ffi.enable' => 'true'], $this->environment);
        foreach ([8, 7] as $left) {
            $this->assertSame(self::story($left), $this->fpm->body($this->script));
        }
        $this->assertStringNotContainsString('exited', $this->fpm->log());
    }

    private static function story(int $left): string
    {
        return "Sluicegate has a bug, then $left left\nSluicegate has a bug, then 0 left\n";
    }
}
