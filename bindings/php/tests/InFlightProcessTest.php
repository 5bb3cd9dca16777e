<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\InFlightLimiter;
use Sluicegate\Tests\Harness\{Fpm, Process, Scratch, Server, Stores};

final class InFlightProcessTest extends TestCase
{
    private ?Fpm $fpm = null;

    protected function tearDown(): void
    {
        $this->fpm?->stop();
    }

    public static function stores(): array
    {
        return ['shared' => [Stores::shared()], 'redis' => [Server::lasting('redis')->url()]];
    }

    public function testLeasesAreRenewedWhilePhpIsBlocked(): void
    {
        $acquire = fn (array $row) => (new InFlightLimiter('downloads', 1, 1, $row[0]))->acquire('a');
        $leases = array_map($acquire, self::stores());
        usleep(1_500_000);
        $this->assertSame(['shared' => true, 'redis' => true], array_map(fn ($lease) => $lease->renew(), $leases));
    }

    /** @dataProvider stores */
    public function testAKilledHoldersSlotIsFreeAtOnceOrOnAServerAfterItsLease(string $url): void
    {
        $limiter = new InFlightLimiter('downloads', 1, store: $url);
        $this->assertSame('ok', Process::program('lease-killed', $url, '0.3')->output);
        $this->assertTrue($limiter->acquire('a', timeout: 20)->allowed);
        $this->assertSame('ok', Process::program('lease-killed', $url, '3600')->output);
        $isShared = str_starts_with($url, 'shared');
        $this->assertSame($isShared, $limiter->acquire('a', timeout: $isShared ? 20 : 0.02)->allowed);
    }

    /** @dataProvider stores */
    public function testAForkedChildReleasesOnlyItsOwn(string $url): void
    {
        $output = Process::program('lease-forked', $url)->output;
        $this->assertSame("child [false,true]\nparent [true,\"limited\",2]\n", $output);
    }

    /** @dataProvider stores */
    public function testLeasesWorkUntilTheLastDestructorAndAreThenReleased(string $url): void
    {
        $works = "[true,false,true,true]\n";
        $output = Process::program('lease-late', $url)->output;
        $this->assertSame("shutdown {$works}destructor {$works}output $works", $output);
        $this->assertTrue((new InFlightLimiter('downloads', 1, store: $url))->acquire('a')->allowed);
    }

    /**
     * @testWith ["asleep"]
     *           ["as the slot is granted"]
     */
    public function testASignalHandlerThatEndsAWaitLeavesNoSlotTaken(string $when): void
    {
        $this->assertSame('interrupted, then ok', Process::program('lease-interrupted', $when)->output);
    }

    /**
     * @testWith ["as sluicegate-install says", "redis"]
     *           ["ffi.enable=true", "shared"]
     */
    public function testNoLeaseOutlivesItsRequest(string $setup, string $kind): void
    {
        $package = Scratch::package();
        $this->fpm = new Fpm(Fpm::ini($package, $setup));
        $store = self::stores()[$kind][0];
        $answers = [];
        // The one worker takes the only slot in each request, and so shows that the one before freed it.
        $endings = ['return', 'exit', 'exception', 'fatal', 'fatal, then exit', 'time limit', 'client abort', 'last'];
        foreach ($endings as $ending) {
            $query = ['store' => $store, 'ending' => $ending];
            $response = $this->fpm->hangUp("$package/tests/programs/lease-ending.php", $query);
            $answers[$ending] = preg_match('/^\d+ \w+$/m', $response, $line) ? $line[0] : $response;
        }
        $this->assertSame(array_fill_keys($endings, (int) $answers['return'] . ' ok'), $answers);
    }
}
