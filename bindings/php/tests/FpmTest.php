<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Fpm, Scratch};

final class FpmTest extends TestCase
{
    private string $package;
    private ?Fpm $fpm = null;

    protected function setUp(): void
    {
        $this->package = Scratch::package();
    }

    protected function tearDown(): void
    {
        $this->fpm?->stop();
    }

    public static function setups(): array
    {
        return [['as sluicegate-install says'], ['opcache.preload alone'], ['ffi.enable=true']];
    }

    /** @dataProvider setups */
    public function testWorkersShareOneLimit(string $setup): void
    {
        $this->fpm = new Fpm(Fpm::ini($this->package, $setup), workers: 3);
        $this->assertSame(['ok 1 127.0.0.1', 'ok 2 127.0.0.1', 'ok 3 127.0.0.1'], $this->pages(3));
        $refusal = $this->fpm->request("$this->package/tests/programs/page.php");
        $this->assertMatchesRegularExpression('/^Retry-After: \d+\r$.*^limited 3/ms', $refusal);
        $this->assertStringNotContainsStringIgnoringCase('warning', $this->fpm->log());
    }

    /** @dataProvider setups */
    public function testANamedMemoryStoreOutlivesARequest(string $setup): void
    {
        $this->fpm = new Fpm(Fpm::ini($this->package, $setup));
        $this->assertSame(['ok 1 127.0.0.1', 'ok 2 127.0.0.1'], $this->pages(2, ['store' => 'memory://kept']));
    }

    /** @dataProvider setups */
    public function testNoHandleOutlivesItsRequest(string $setup): void
    {
        $this->fpm = new Fpm(Fpm::ini($this->package, $setup));
        $script = "$this->package/tests/programs/ending.php";
        foreach (['return', 'exit', 'exception', 'fatal', 'fatal, then exit', 'fatal in shutdown'] as $ending) {
            [$worker, $handle] = explode(' ', $this->fpm->body($script, ['ending' => $ending]));
            $answer = $this->fpm->body($script, ['handle' => $handle]);
            $this->assertSame("$worker the limiter handle has been closed", $answer, $ending);
        }
    }

    public function testOneScrapeCoversEveryWorker(): void
    {
        $folder = Scratch::folder();
        $ini = Fpm::ini($this->package, 'as sluicegate-install says');
        $this->fpm = new Fpm($ini, ['SLUICEGATE_METRICS' => "$folder/metrics"], workers: 3);
        $script = "$this->package/tests/programs/metrics.php";
        $requests = array_map(fn () => $this->fpm->send($script, ['meet' => $folder]), range(1, 3));
        $this->assertCount(3, array_unique(array_map(fn ($request) => $request->body(), $requests)));

        $sample = '/^sluicegate_decisions_total\{limiter="page".*reason="(\w+)".*\} ([1-9]\d*)$/m';
        preg_match_all($sample, $this->fpm->body($script), $samples);
        $this->assertEquals(['ok' => 2, 'limited' => 1], array_combine($samples[1], $samples[2]));
    }

    public function testWithFfiPreloadARequestReadsNoDeclarations(): void
    {
        $ini = Fpm::ini($this->package, 'as sluicegate-install says');
        unlink("$this->package/src/Internal/declarations.h");
        $this->fpm = new Fpm($ini);
        $this->assertSame(['ok 1 127.0.0.1'], $this->pages(1));
    }

    public function testTheLibraryThatIsNamedWinsOverAPreloadedOne(): void
    {
        $ini = Fpm::ini($this->package, 'as sluicegate-install says');
        $this->fpm = new Fpm($ini, ['SLUICEGATE_LIBRARY' => "$this->package/no.so"]);
        $this->assertStringContainsString("can't load its library $this->package/no.so", $this->pages(1)[0]);
    }

    public function testTheDefaultRestrictionGetsAMessageWithTheFix(): void
    {
        $this->fpm = new Fpm([]);
        $this->assertStringContainsString("set opcache.preload=$this->package/preload.php", $this->pages(1)[0]);
    }

    private function pages(int $count, array $query = []): array
    {
        return array_map(fn () => $this->fpm->body("$this->package/tests/programs/page.php", $query), range(1, $count));
    }
}
