<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use Nyholm\Psr7\Factory\Psr17Factory;
use Nyholm\Psr7\{Response, ServerRequest};
use PHPUnit\Framework\TestCase;
use Psr\Http\Message\StreamInterface;
use Sluicegate\{ConfigException, Decision, InFlightLimiter, Limiter, Store};
use Sluicegate\Http\{Limit, PlainMiddleware, Psr15Middleware, Refusal};
use Sluicegate\Tests\Harness\{Handler, Process, Stores};

/** On the command line, which is where RoadRunner and Swoole run. */
final class MiddlewareTest extends TestCase
{
    private Limiter $rate;
    private InFlightLimiter $slots;

    protected function setUp(): void
    {
        $store = new Store('memory://?clock=manual');
        $this->rate = new Limiter('rate', '5/hour', $store);
        $this->slots = new InFlightLimiter('slots', 1, store: $store);
    }

    public static function emitters(): array
    {
        return [
            'as a string' => [fn (StreamInterface $body) => (string) $body, 'hello'],
            'the rest' => [fn (StreamInterface $body) => $body->getContents(), 'llo'],
            'to its end' => [fn (StreamInterface $body) => $body->read(8192), 'llo'],
            'by its length' => [fn (StreamInterface $body) => $body->read(3), 'llo'],
            'closing it' => [fn (StreamInterface $body) => $body->close(), null],
        ];
    }

    /** @dataProvider emitters */
    public function testAWorkerHoldsASlotUntilTheBodyIsRead(\Closure $emit, ?string $expected): void
    {
        $body = self::respond(self::middleware($this->slots))->getBody();
        $body->rewind();
        $this->assertSame(['he', false, false], [$body->read(2), $body->eof(), $this->hasRoom()]);
        $this->assertSame($expected, $emit($body));
        $this->assertTrue($this->hasRoom());
    }

    public function testNestedMiddlewaresAddToOneListOfShadowResults(): void
    {
        $store = $this->rate->store;
        $trial = new Limiter('trial', '0/hour', $store, shadow: true);
        $slots = new InFlightLimiter('trial slots', 9, store: $store, shadow: true);
        $seen = [];
        $note = function (ServerRequest $request) use (&$seen): Response {
            $shadows = array_column(Psr15Middleware::shadows($request), 'reason', 'limiter');
            $seen[] = [$request->getAttribute(Decision::class)->limiter, $shadows];
            return new Response();
        };
        self::respond(self::middleware($this->rate), $note);

        $inner = self::middleware([$trial, new Limiter('real', '1/hour', $store)], onRefused: $note);
        $next = fn (ServerRequest $request) => $inner->process($request, new Handler($note));
        self::respond(self::middleware($slots), $next);
        self::respond(self::middleware($slots), $next);
        $both = ['trial slots' => 'ok', 'trial' => 'too_large'];
        $this->assertSame([['rate', []], ['real', $both], ['real', $both]], $seen);
    }

    public function testAWorkersPlainRequestHasOnlyItsOwnShadowResults(): void
    {
        $plain = new PlainMiddleware(new Limiter('trial', '1/hour', $this->rate->store, shadow: true));
        $reasons = fn () => array_column(PlainMiddleware::shadows(), 'reason');
        $this->assertSame([['ok'], ['limited']], [$plain->handle(null, $reasons), $plain->handle(null, $reasons)]);
    }

    public function testAResponseThatIsNeverSentFreesItsSlotWhenCollected(): void
    {
        $response = self::respond(self::middleware($this->slots));
        $this->assertFalse($this->hasRoom());
        unset($response);
        $this->assertTrue($this->hasRoom());
    }

    /**
     * @testWith ["HEAD", 200]
     *           ["GET", 204]
     *           ["GET", 304]
     */
    public function testAResponseWithNoBodyHoldsNoSlot(string $method, int $status): void
    {
        $response = self::respond(self::middleware($this->slots), fn () => new Response($status), $method);
        $this->assertSame([$status, true], [$response->getStatusCode(), $this->hasRoom()]);
    }

    public function testAnExceptionThatIsKeptHoldsNoSlot(): void
    {
        $this->iniSet('zend.exception_ignore_args', '0');
        try {
            self::respond(self::middleware($this->slots), fn () => throw new \DomainException('mine'));
        } catch (\DomainException $exception) {
            $this->assertSame(['mine', true], [$exception->getMessage(), $this->hasRoom()]);
        }
    }

    public function testWithoutASlotTheBodyIsTheHandlersOwn(): void
    {
        $own = new Response(body: 'hello');
        $response = self::respond(self::middleware($this->rate, count: 'failed'), fn () => $own);
        $this->assertSame($own->getBody(), $response->getBody());
    }

    public function testAWorkerKeepsNothingOfItsRequests(): void
    {
        $middleware = self::middleware([$this->rate, $this->slots], count: 'failed');
        $memoryAfter = function (int $requests) use ($middleware): int {
            for (; $requests > 0; $requests--) {
                self::respond($middleware);
            }
            return memory_get_usage();
        };
        $before = $memoryAfter(100);
        $this->assertLessThan(16_000, $memoryAfter(2000) - $before);
    }

    public function testTheTightestHeadersWinAndAnInFlightLimitLeavesTheDecision(): void
    {
        $inner = fn (ServerRequest $request) => self::middleware($this->slots)->process($request, new Handler(
            fn (ServerRequest $request) => new Response(body: (string) $request->getAttribute(Decision::class)->limit),
        ));
        $middle = fn () => self::respond(self::middleware($this->rate), $inner);
        $response = self::respond(self::middleware(new Limiter('outer', '9/hour')), $middle);
        $this->assertSame(['"rate";r=4;t=3600'], $response->getHeader('RateLimit'));
        $this->assertSame('5', (string) $response->getBody());
    }

    public function testALimitsOwnOptionsWinOverTheMiddlewares(): void
    {
        $limits = [$this->rate, new Limit($this->rate, key: fn () => '', cost: 0, perRoute: false)];
        $limits[] = new Limit($this->rate, key: fn () => 0, cost: 3);
        self::respond(self::middleware($limits, key: fn () => "a\0b", cost: 2, perRoute: true, route: fn () => '/{x}'));
        $used = fn (string $key) => $this->rate->usage($key)[0]->used;
        $this->assertSame([2, 0, 3], array_map($used, ["/{x}|a\0b", '', '/{x}|0']));
    }

    public function testAnEmptyKeyIsNotTheClients(): void
    {
        self::respond(self::middleware($this->rate, key: fn () => ''));
        $this->assertSame([''], [...$this->rate->keys()]);
    }

    public function testARefusalHasADecisionUnlessItIsForASlot(): void
    {
        $describe = fn (ServerRequest $request, Refusal $refusal)
            => new Response(body: "$refusal->status $refusal->reason " . ($refusal->decision->index ?? 'none'));
        $answer = fn (array $limits)
            => (string) self::respond(self::middleware($limits, onRefused: $describe))->getBody();
        $this->assertSame('429 too_large 1', $answer([$this->slots, new Limit($this->rate, cost: 6)]));
        $lease = $this->slots->acquire('203.0.113.7');
        $this->assertSame('429 limited none', $answer([$this->slots, $this->rate]));
        $lease->release();
    }

    public function testARequestThatEndsDuringItsDelayIsRefunded(): void
    {
        $this->assertSame('used 1, free', Process::program('middleware-interrupted', Stores::shared())->output);
    }

    public function testInAWorkerEachOutermostPlainCallIsARequest(): void
    {
        $this->assertSame('used 3', Process::program('middleware-worker')->output);
    }

    public function testAMarkBeatsACountFunctionAndAFailureCounts(): void
    {
        $marked = fn (\Closure $mark) => fn (ServerRequest $request) => $mark($request) ?? new Response();
        $cases = [
            'marked as failed' => [1, fn () => false, $marked(Psr15Middleware::markFailed(...))],
            'marked as succeeded' => [0, fn () => true, $marked(Psr15Middleware::markSucceeded(...))],
            'the handler throws' => [1, fn () => false, fn () => throw new \DomainException()],
            'the function throws' => [1, fn () => throw new \DomainException(), null],
        ];
        foreach ($cases as $case => [$used, $count, $handler]) {
            $this->rate->reset('203.0.113.7');
            try {
                self::respond(self::middleware([$this->rate, $this->slots], count: $count), $handler);
            } catch (\DomainException) {
                $this->assertStringEndsWith('throws', $case);
            }
            $this->assertSame([$used, true], [$this->rate->usage('203.0.113.7')[0]->used, $this->hasRoom()], $case);
        }
    }

    public function testARefusalAddsToTheHeadersThatAreExposed(): void
    {
        $own = fn () => new Response(429, ['Access-Control-Expose-Headers' => 'X-Own']);
        $this->rate->block('203.0.113.7', 60);
        $response = self::respond(self::middleware($this->rate, headers: 'none', onRefused: $own));
        $this->assertSame('X-Own, Retry-After', $response->getHeaderLine('Access-Control-Expose-Headers'));
    }

    public function testAMisspeltPlanIsAnErrorAndOnlyADeliberateNullIsNoLimit(): void
    {
        $plans = ['pro' => $this->rate, 'staff' => null];
        $warnings = [];
        set_error_handler(function (int $level, string $text) use (&$warnings): void {
            $warnings[] = $text;
        });
        try {
            foreach ([fn () => $plans['staff'], fn () => $plans['por'] ?? null, fn () => @$plans['a']] as $choose) {
                $this->assertSame(200, self::respond(self::middleware($choose))->getStatusCode());
            }
            $this->expectExceptionObject(new ConfigException('by mistake (Undefined array key "por")'));
            self::respond(self::middleware(fn () => $plans['por']));
        } finally {
            restore_error_handler();
            $this->assertContains('Undefined array key "por"', $warnings);
        }
    }

    public static function badOptions(): array
    {
        return [
            [['limits' => []], '1 to 16 limits, not 0'],
            [['limits' => array_fill(0, 17, fn () => null)], 'not 17'],
            [['limits' => [new Limiter('a', '1/s', 'memory://'), new Limiter('b', '1/s', 'memory://')]], 'one store'],
            [['limits' => ['100/minute']], "not string '100/minute'"],
            [['cost' => 1.5], 'not float 1.5'],
            [['cost' => -1], 'not int -1'],
            [['perRoute' => 'yes'], "not string 'yes'"],
            [['perRoute' => true], 'perRoute needs route'],
            [['count' => 'some'], '"some"'],
            [['headers' => 'draft'], '"draft"'],
            [['trustedProxies' => ['10.0.0.0/8', 'proxy']], '"proxy"'],
            [['message' => "a\0b"], 'NUL'],
        ];
    }

    /** @dataProvider badOptions */
    public function testABadOptionFailsWhenTheMiddlewareIsMade(array $options, string $words): void
    {
        $this->expectExceptionObject(new ConfigException($words));
        self::middleware(...$options + ['limits' => $this->rate]);
    }

    public static function badFunctions(): array
    {
        return [
            [['limits' => fn () => 'free'], "not string 'free'"],
            [['key' => fn () => false], 'not bool false'],
            [['cost' => fn () => '2'], "not string '2'"],
            [['cost' => fn () => -2], '-2'],
            [['count' => fn () => 1], 'what count gives must be true or false'],
            [['skip' => fn () => 'no'], "not string 'no'"],
            [['perRoute' => true, 'route' => fn () => null], 'after routing'],
        ];
    }

    /** @dataProvider badFunctions */
    public function testAFunctionsBadAnswerIsAnError(array $options, string $words): void
    {
        $middleware = self::middleware(...$options + ['limits' => $this->rate]);
        $this->expectExceptionObject(new ConfigException($words));
        self::respond($middleware);
    }

    private static function middleware(mixed $limits, mixed ...$options): Psr15Middleware
    {
        return new Psr15Middleware($limits, new Psr17Factory(), ...$options);
    }

    private static function respond(Psr15Middleware $limit, ?\Closure $next = null, string $method = 'GET'): Response
    {
        $request = new ServerRequest($method, '/', serverParams: ['REMOTE_ADDR' => '203.0.113.7']);
        return $limit->process($request, new Handler($next ?? fn () => new Response(body: 'hello')));
    }

    private function hasRoom(): bool
    {
        return $this->slots->acquire('203.0.113.7')->allowed;
    }
}
