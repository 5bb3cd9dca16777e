<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{InFlightLimiter, Limiter, Store, StoreException};
use Sluicegate\Tests\Harness\{Eventually, Log, Process, Scratch, Server};

final class OutageTest extends TestCase
{
    private string $log;

    protected function setUp(): void
    {
        ini_set('error_log', $this->log = Scratch::folder() . '/log');
    }

    protected function tearDown(): void
    {
        ini_restore('error_log');
    }

    /**
     * @testWith ["redis", "freeze", "resume"]
     *           ["memcached", "kill", "start"]
     */
    public function testEachPolicyAnswersUntilTheServerIsBack(string $kind, string $break, string $mend): void
    {
        $server = new Server($kind);
        $store = new Store($server->url('clock=manual', timeout: '250ms'));
        $consume = fn (string $policy) => (new Limiter('api', '1/hour', $store, onError: $policy))->consume('a');
        $server->order($break);

        $start = microtime(true);
        $decisions = array_map($consume, ['allow', 'deny', 'local', 'local']);
        $this->assertLessThan(10, microtime(true) - $start);
        $this->assertSame(['ok', 'store_error', 'ok', 'limited'], array_column($decisions, 'reason'));
        $this->assertSame([true, true, true, true], array_column($decisions, 'degraded'));
        try {
            $this->fail('it answered ' . $consume('raise')->reason);
        } catch (StoreException $exception) {
            $this->assertStringContainsString($store->url(), $exception->getMessage());
        }
        $this->assertSame(4, $store->stats()->degraded);
        $this->assertSame(['start'], Log::events($this->log));

        $server->order($mend);
        Eventually::holds('the store decides', fn () => !$consume('deny')->degraded);
        $this->assertSame(['start', 'end'], Log::events($this->log));
    }

    public function testEachPolicyAnswersForALeaseAndReleasingNeverFails(): void
    {
        $server = new Server('redis');
        $store = new Store($server->url('clock=manual'));
        $acquire = fn (string $policy) => (new InFlightLimiter('jobs', 2, 30, $store, onError: $policy))->acquire('a');
        $held = $acquire('raise');
        $server->order('kill');

        $leases = array_map($acquire, ['allow', 'deny', 'local', 'local']);
        $this->assertSame(['ok', 'store_error', 'ok', 'limited'], array_column($leases, 'reason'));
        $this->assertSame([true, true, true, true], array_column($leases, 'degraded'));
        foreach ([fn () => $acquire('raise'), $held->renew(...)] as $call) {
            try {
                $this->fail('it answered ' . json_encode($call()));
            } catch (StoreException $exception) {
                $this->assertStringContainsString($store->url(), $exception->getMessage());
            }
        }
        $held->release();
        $this->assertFalse($held->renew());
        $this->assertSame(['start'], Log::events($this->log));
    }

    /**
     * @testWith ["exit"]
     *           ["fatal"]
     *           ["destructor"]
     */
    public function testAnOutageThatIsFoundAsTheProgramEndsIsLogged(string $how): void
    {
        $process = Process::program('last-words', $how, $this->log);
        $this->assertSame([$how === 'fatal' ? 255 : 0, ''], [$process->status, $process->output]);
        $this->assertSame(['start'], Log::events($this->log));
    }

    public function testAChildThatIsForkedInAnOutageRecoversByItself(): void
    {
        $process = Process::program('forked-in-outage', $this->log);
        $this->assertSame([0, "child 8\nparent 7\n"], [$process->status, $process->output]);
        $this->assertSame(['start', 'end', 'end'], Log::events($this->log));
    }

    public function testWithoutErrorLogTheLinesGoToStandardError(): void
    {
        $program = [__DIR__ . '/programs/full.php', 'shared://' . Scratch::folder() . '/store?size=64KB'];
        $process = Process::run([__DIR__ . '/../run', '-ddisable_functions=error_log', ...$program]);
        $this->assertSame([0, 1], [$process->status, substr_count($process->output, 'is failing')]);
    }
}
