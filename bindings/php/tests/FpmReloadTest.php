<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{InFlightLimiter, Limiter};
use Sluicegate\Tests\Harness\{Eventually, Fpm, Scratch};

final class FpmReloadTest extends TestCase
{
    private const CLIENT = '127.0.0.1';

    private Fpm $fpm;
    private string $page;
    private string $url;

    protected function tearDown(): void
    {
        $this->fpm->stop();
    }

    /**
     * @group soak
     * @dataProvider \Sluicegate\Tests\Harness\Stores::betweenProcesses
     */
    public function testReloadsAndRecyclingUnderLoadLoseNoCountAndLeaveNoSlot(string $url): void
    {
        $this->start($url, workers: 3, lifetime: 5);
        $reloads = getenv('SOAK') ? 100 : 3;
        $answers = [];
        for ($reload = 0; $reload < $reloads; $reload++) {
            $requests = array_map(fn () => $this->fpm->send($this->page, ['seconds' => 0.005]), range(1, 40));
            $answers[] = array_shift($requests)->body();
            $this->fpm->reload();
            array_push($answers, ...array_map(fn ($request) => $request->body(), $requests));
        }
        // PHP-FPM may drop a connection that it has only just accepted, before any script runs.
        $served = array_filter($answers);
        $this->assertSame([], preg_grep('/^served by \d+$/', $served, PREG_GREP_INVERT));
        $this->assertGreaterThan($reloads * 6, count(array_unique($served)));
        $this->assertSame([count($served), 0], [$this->used(), $this->slotsHeld()]);
        $this->assertDoesNotMatchRegularExpression('/warning|exited on signal/i', $this->fpm->log());
    }

    /** @dataProvider \Sluicegate\Tests\Harness\Stores::betweenProcesses */
    public function testAReloadWithNoGraceLeavesARequestCountedAndItsSlotsToRunOut(string $url): void
    {
        $this->start($url, grace: 0);
        $request = $this->fpm->send($this->page, ['seconds' => 600]);
        Eventually::holds('the request holds its slot', fn () => $this->slotsHeld() === 1);
        $this->fpm->reload();
        $this->assertSame('', $request->read());
        $this->assertTrue((new InFlightLimiter('short', 1, store: $this->url))->acquire(self::CLIENT, 30)->allowed);
        $this->assertSame([1, 1], [$this->used(), $this->slotsHeld()]);
    }

    private function start(string $url, int ...$options): void
    {
        $package = Scratch::package();
        $this->page = "$package/tests/programs/busy-page.php";
        $this->url = str_starts_with($url, 'shared:') ? "$url&mode=0666" : $url;
        $ini = Fpm::ini($package, 'as sluicegate-install says');
        $this->fpm = new Fpm($ini, ['SLUICEGATE_STORE' => $this->url], ...$options);
    }

    private function used(): int
    {
        return (new Limiter('api', '1000000/day fixed_window', $this->url))->usage(self::CLIENT)[0]->used;
    }

    private function slotsHeld(): int
    {
        return 99 - (new InFlightLimiter('long', 100, store: $this->url))->acquire(self::CLIENT)->remaining;
    }
}
