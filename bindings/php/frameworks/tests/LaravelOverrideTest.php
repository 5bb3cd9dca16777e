<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use Illuminate\Auth\GenericUser;
use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Http\Request;
use PHPUnit\Framework\TestCase;
use Sluicegate\Limiter;
use Sluicegate\Tests\Frameworks\Harness\Laravel;
use Sluicegate\Tests\Harness\Stores;

final class LaravelOverrideTest extends TestCase
{
    private Laravel $laravel;
    private Limiter $operator;

    protected function setUp(): void
    {
        $url = Stores::shared() . '&clock=manual';
        $this->laravel = Laravel::on($url, ['sluicegate.name' => 'shop']);
        $this->operator = new Limiter('shop', 'unlimited', $url);
        $limiters = [
            'api' => fn (Request $it) => Limit::perMinute(1)->by($it->query('key', $it->ip())),
            'pair' => fn (Request $it) => [Limit::perMinute(2)->by($it->ip()), Limit::perHour(9)->by($it->ip())],
            'capped' => fn (Request $it) => [Limit::perMinute(1)->by($it->ip()), Limit::perHour(3)],
        ];
        foreach ($limiters as $name => $limits) {
            $this->laravel->limiter()->for($name, $limits);
            $this->laravel->route("/$name", "throttle:$name");
        }
        $this->laravel->route('/plain', 'throttle:1,1');
    }

    public function testThrottleFollowsTheOverrideOfTheKeyThatTheApplicationGave(): void
    {
        $this->operator->setOverride('9/second; 2/hour', key: 'acme');
        $this->operator->setOverride('3/day', prefix: 'trial:');
        $this->assertSame(['200 2 1', '200 2 0', '429 2 0 3600'], $this->answers(3, '/api?key=acme'));
        $this->assertSame(['200 3 2'], $this->answers(1, '/api?key=trial:1'));
        $this->assertSame(['200 3 2'], $this->answers(1, '/api?key=trial:' . str_repeat('x', 70_000)));
        $this->assertSame(['200 1 0', '429 1 0 60'], $this->answers(2, '/api?key=other'));

        $this->laravel->limiter()->clear(md5('apiacme'));
        $this->assertSame(['200 2 1'], $this->answers(1, '/api?key=acme'));
        $this->operator->removeOverride(key: 'acme');
        $this->assertSame(['200 1 0', '429 1 0 60'], $this->answers(2, '/api?key=acme'));
    }

    public function testWithNoNamedLimiterTheKeyIsTheUserOrElseTheAddress(): void
    {
        $this->operator->setOverride('5/minute', key: 42);
        $this->operator->setOverride('unlimited', network: '10.0.0.0/8');
        $this->operator->setOverride('0/minute', network: '2001:db8::/32');
        $this->assertSame(['200 5 4'], $this->answers(1, '/plain', '10.0.0.1', new GenericUser(['id' => 42])));
        foreach (['/plain', '/api'] as $path) {
            $this->assertSame(['200', '200'], $this->answers(2, $path, '10.0.0.1'));
            $this->assertSame(['429 0 0'], $this->answers(1, $path, '2001:db8::1'));
        }
    }

    public function testAFullKeyGetsRoomAndKeepsItsCountInTheSameWindow(): void
    {
        $this->assertSame(['200 1 0', '429 1 0 60'], $this->answers(2, '/api'));
        $this->operator->setOverride('3/minute fixed_window', key: '192.0.2.1');
        $this->assertSame(['200 3 1', '200 3 0', '429 3 0 60'], $this->answers(3, '/api'));
    }

    public function testABlockHoldsUnderUnlimited(): void
    {
        $this->operator->setOverride('unlimited', all: true);
        $this->operator->block(md5('apiacme'), 900);
        $this->assertSame(['429 1 0 900'], $this->answers(1, '/api?key=acme'));
    }

    public function testLimitsWithOneKeyCountARequestOnce(): void
    {
        $this->operator->setOverride('3/minute', key: '192.0.2.1');
        $this->assertSame(['200 3 2', '200 3 1', '200 3 0', '429 3 0 60'], $this->answers(4, '/pair'));
    }

    public function testALimitWithNoKeyStillHoldsAnOverriddenClient(): void
    {
        $this->operator->setOverride('unlimited', key: '192.0.2.1');
        $this->assertSame(['200 3 2', '200 3 1', '200 3 0', '429 3 0 3600'], $this->answers(4, '/capped'));
    }

    public function testAnOverridesQueueHoldsTheRequest(): void
    {
        $this->operator->setOverride('1/10s queue=5', key: 'acme');
        $start = $this->operator->peek('')->at;
        $this->assertSame([200, 200], $this->laravel->statuses('/api?key=acme', '/api?key=acme'));
        $this->assertSame(10_000_000, $this->operator->peek('')->at - $start);
    }

    public function testAClientsTextPassesForNoOtherKey(): void
    {
        $this->operator->setOverride('unlimited', network: '10.0.0.0/8');
        $this->operator->setOverride('unlimited', network: '2001:db8::/32');
        $this->operator->setOverride('unlimited', key: 'john');
        $texts = ['10.0.0.1', '010.0.0.0/24', '::ffff:10.0.0.1', '2001:DB8::/56', '2001:db8:0:0:0:0:0:1', 'jöhn'];
        foreach ([...$texts, 'john:attempts:1:decay:60', md5('apijohn')] as $text) {
            $this->assertSame(['200 1 0'], $this->answers(1, '/api?key=' . urlencode($text)), $text);
        }
    }

    public function testLoginsIgnoreOverridesUnlessTheConfigurationNamesOtherLimiters(): void
    {
        $this->operator->setOverride('unlimited', all: true);
        foreach (['login', 'two-factor'] as $name) {
            $this->laravel->limiter()->for($name, fn (Request $it) => Limit::perMinute(1)->by($it->ip()));
            $this->laravel->route("/$name", "throttle:$name");
            $this->assertSame(['200 1 0', '429 1 0 60'], $this->answers(2, "/$name"));
        }
        $this->assertSame(['200', '200'], $this->answers(2, '/api'));

        $this->laravel->app['config']->set('sluicegate.ignore_overrides', ['api']);
        $this->assertSame(['200'], $this->answers(1, '/login'));
        $this->assertSame(['200 1 0', '429 1 0 60'], $this->answers(2, '/api'));
    }

    public function testTheFacadeKeepsPlainCounters(): void
    {
        $limiter = $this->laravel->limiter();
        foreach (['0/minute', 'unlimited', '5/hour'] as $key => $rules) {
            $this->operator->setOverride($rules, all: true);
            $attempt = fn () => $limiter->attempt($key, 2, fn () => 'ran');
            $answers = [$limiter->hit($key), $attempt(), $attempt(), $limiter->attempts($key)];
            $this->assertSame([1, 'ran', false, 2, 60], [...$answers, $limiter->availableIn($key)], $rules);
        }
    }

    /** @return list<string> Each response's status, limit, remaining attempts and Retry-After, of those that it has. */
    private function answers(int $count, mixed ...$request): array
    {
        return array_map(function () use ($request): string {
            $response = $this->laravel->get(...$request);
            $names = ['X-RateLimit-Limit', 'X-RateLimit-Remaining', 'Retry-After'];
            $headers = array_map($response->headers->get(...), $names);
            return rtrim($response->getStatusCode() . ' ' . implode(' ', $headers));
        }, range(1, $count));
    }
}
