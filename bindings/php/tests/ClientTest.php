<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use GuzzleHttp\Client;
use GuzzleHttp\Psr7\NoSeekStream;
use GuzzleHttp\Psr7\Request;
use GuzzleHttp\Psr7\Utils;
use PHPUnit\Framework\TestCase;
use Sluicegate\ConfigException;
use Sluicegate\Http\Limit;
use Sluicegate\Http\Psr18Client;
use Sluicegate\Http\Psr18LimitException;
use Sluicegate\InFlightLimiter;
use Sluicegate\Limiter;
use Sluicegate\Store;

/** The PSR-18 client, around Guzzle and against a real server. */
final class ClientTest extends TestCase
{
    private const HOST = '127.0.0.1';

    private $server;
    private array $pipes = [];
    private string $url;
    private string $log;
    private Store $store;

    protected function setUp(): void
    {
        require_once 'GuzzleHttp/autoload.php';
        $command = [PHP_BINARY, '-S', self::HOST . ':0', __DIR__ . '/programs/provider.php'];
        $this->server = proc_open($command, [2 => ['pipe', 'w']], $this->pipes);
        preg_match('~http://[\d.:]+~', fgets($this->pipes[2]), $found);
        [$this->url, $this->log] = [$found[0], tempnam(sys_get_temp_dir(), 'provider')];
        $this->store = new Store('memory://?clock=manual');
    }

    protected function tearDown(): void
    {
        proc_terminate($this->server);
        proc_close($this->server);
        unlink($this->log);
    }

    public function testARefusalPausesAndIsRetriedIfTheBodyCanBeSentAgain(): void
    {
        $api = new Limiter('api', '100/hour', $this->store);
        [$client, $start] = [$this->client($api), $api->peek(self::HOST)->at];
        $request = $this->request(429, 503, 200, 429);
        $this->assertSame('5', (string) $client->sendRequest($request)->getBody());
        $this->assertSame([3, 14_000_000], [$api->usage(self::HOST)[0]->used, $api->peek(self::HOST)->at - $start]);

        $once = $request->withBody(new NoSeekStream(Utils::streamFor('hello')));
        $this->assertSame(429, $client->sendRequest($once)->getStatusCode());
        $this->assertSame('blocked', $api->peek(self::HOST)->reason);
        $this->assertSame(str_repeat("hello\n", 4), file_get_contents($this->log));
    }

    public function testACostIsEstimatedAndThenSettled(): void
    {
        $tokens = new Limiter('tokens', '1000/hour', $this->store);
        $client = $this->client(new Limit(
            $tokens,
            cost: fn ($request) => 20 * $request->getBody()->getSize(),
            settle: fn ($response) => (int) $response->getBody()->getContents(),
        ));
        foreach ([5, 105] as $expected) {
            $this->assertSame('5', $client->sendRequest($this->request(200, 400))->getBody()->getContents());
            $this->assertSame($expected, $tokens->usage(self::HOST)[0]->used);
        }
    }

    public function testASlotIsHeldUntilAStreamedBodyHasEnded(): void
    {
        $slots = new InFlightLimiter('slots', 1, store: $this->store);
        $this->client($slots)->sendRequest($this->request());
        $client = new Psr18Client(new Client(['stream' => true, 'proxy' => []]), $slots, timeout: 0);
        $first = $client->sendRequest($this->request());
        try {
            $client->sendRequest($this->request());
            $this->fail('the slot is taken');
        } catch (Psr18LimitException $refusal) {
            $this->assertSame(['limited', null, 'slots'], [$refusal->reason, $refusal->retryAfter, $refusal->limiter]);
        }
        $this->assertSame('5', $first->getBody()->getContents());
        $this->assertTrue($slots->acquire(self::HOST)->allowed);
    }

    public function testABadOptionIsRefusedAtSetUp(): void
    {
        $this->expectException(ConfigException::class);
        new Psr18Client(new Client(), new Limiter('api', '1/s', $this->store), retries: -1);
    }

    private function client(mixed $limits): Psr18Client
    {
        return new Psr18Client(new Client(['proxy' => []]), $limits);
    }

    private function request(int ...$statuses): Request
    {
        $query = http_build_query(['log' => $this->log, 'statuses' => $statuses]);
        return new Request('POST', "$this->url/?$query", [], 'hello');
    }
}
