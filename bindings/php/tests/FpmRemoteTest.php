<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Eventually, Fpm, Log, Scratch, Server};

final class FpmRemoteTest extends TestCase
{
    private string $page;
    private string $logs;
    private Fpm $fpm;

    protected function tearDown(): void
    {
        $this->fpm->stop();
    }

    /**
     * @testWith ["redis", 1, "as sluicegate-install says"]
     *           ["redis", 1, "ffi.enable=true"]
     *           ["memcached", 2, "opcache.preload alone"]
     */
    public function testAWorkerKeepsOneConnectionToEachServer(string $kind, int $servers, string $setup): void
    {
        $server = new Server($kind);
        $before = $server->connections();
        $this->start($server->url(), $setup);
        // Enough keys that both Memcacheds have some.
        $answers = array_map(fn (int $request) => $this->ask("key $request"), [...range(1, 24), 1]);
        $this->assertSame([...array_fill(0, 24, 999), 998], array_column($answers, 'remaining'));
        $this->assertSame($servers, $server->connections() - $before);
    }

    /**
     * @testWith ["redis", "kill", "start"]
     *           ["memcached", "freeze", "resume"]
     */
    public function testEachWorkerAnswersThroughAnOutageAndLogsItOnce(string $kind, string $break, string $mend): void
    {
        $server = new Server($kind);
        $this->start($server->url(timeout: $break === 'freeze' ? '500ms' : '30s'), workers: 2);
        $server->order($break);

        // The workers count together in the machine's file, until each has opened its breaker.
        $answers = [];
        Eventually::holds('both workers have answered', function () use (&$answers): bool {
            $answers[] = $this->ask();
            $counts = array_count_values(array_column($answers, 'worker'));
            return count($counts) === 2 && min($counts) > 3;
        });
        $this->assertSame(range(999, 1000 - count($answers)), array_column($answers, 'remaining'));
        $this->assertNotContains(false, array_column($answers, 'degraded'));
        $this->assertLessThan(10, max(array_column($answers, 'seconds')));
        $this->assertSame([['start'], ['start']], $this->events());

        $server->order($mend);
        $recovered = [];
        Eventually::holds('both workers have recovered', function () use (&$recovered): bool {
            $answer = $this->ask();
            $recovered[$answer->worker] = !$answer->degraded;
            return array_sum($recovered) === 2;
        });
        $this->assertSame([['start', 'end'], ['start', 'end']], $this->events());
    }

    public function testWorkersThatStartInAnOutageGoOnFromTheLastCountAndSendTheirOwn(): void
    {
        $server = new Server('redis');
        $url = $server->url(timeout: '500ms');
        $this->start($url);
        $this->assertSame([999, 998], array_column([$this->ask(), $this->ask()], 'remaining'));
        $server->order('freeze');
        $this->fpm->stop();
        $this->start($url);
        $this->assertSame([997, 996], array_column([$this->ask(), $this->ask()], 'remaining'));

        $server->order('resume');
        Eventually::holds('the store decides', fn () => !$this->ask('another key')->degraded);
        $this->assertSame(995, $this->ask()->remaining);
    }

    public function testAReloadLosesNoCountAndIsNotHeldUpByAnOutage(): void
    {
        $server = new Server('redis');
        $this->start($server->url('on_error=deny'));
        $old = $this->ask();
        $this->fpm->reload();
        $new = $this->ask();
        $this->assertNotSame($old->worker, $new->worker);
        $this->assertSame([999, 998], [$old->remaining, $new->remaining]);

        // Now the worker leaves while its thread is probing the server.
        $server->order('kill');
        $this->assertSame('store_error', $this->ask()->reason);
        $this->fpm->reload();
        $server->order('start');
        $this->assertSame(999, $this->ask()->remaining);
        $this->assertSame(2, substr_count($this->fpm->log(), 'exited with code 0'), $this->fpm->log());
        $this->assertStringNotContainsStringIgnoringCase('warning', $this->fpm->log());
    }

    public function testWithNoLogFileTheWebServerGetsTheLine(): void
    {
        $server = new Server('redis');
        $this->start($server->url('on_error=deny'));
        $server->order('kill');
        $response = $this->fpm->request($this->page);
        $this->assertStringContainsString('PHP message: sluicegate: the store redis:', $response);
    }

    private function start(string $url, string $setup = 'as sluicegate-install says', int $workers = 1): void
    {
        $package = Scratch::package();
        $this->page = "$package/tests/programs/worker.php";
        $this->logs = Scratch::folder();
        $this->fpm = new Fpm(Fpm::ini($package, $setup), ['SLUICEGATE_STORE' => $url], $workers);
    }

    private function ask(string $key = 'a'): object
    {
        $body = $this->fpm->body($this->page, ['key' => $key, 'logs' => $this->logs]);
        return json_decode($body) ?? $this->fail($body);
    }

    /** What each worker has logged. */
    private function events(): array
    {
        return array_map(Log::events(...), glob("$this->logs/*"));
    }
}
