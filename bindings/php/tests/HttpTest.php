<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{Limiter, Store};

use function Sluicegate\{clientKey, consumeAll};

final class HttpTest extends TestCase
{
    public function testHeadersComeInEachStyleAfterTheLimiterIsGone(): void
    {
        $decision = (new Limiter('a: b', '100/minute'))->consume('a');
        $ietf = ['RateLimit-Policy' => '"a: b";q=100;w=60', 'RateLimit' => '"a: b";r=99;t=60'];
        $this->assertSame($ietf, $decision->headers());
        $this->assertSame('99', $decision->headers('legacy')['X-RateLimit-Remaining']);
        $this->assertEquals($ietf + $decision->headers('legacy'), $decision->headers('both'));
    }

    public function testARefusalsHeadersAreTheDecidingItemsAndRoundUp(): void
    {
        $store = new Store('memory://?clock=manual');
        $items = ['user' => [new Limiter('user', '9/minute', $store), 1], [new Limiter('ip', '1/minute', $store), 1]];
        consumeAll($items);
        $store->advance(29.999999);
        $decision = consumeAll($items);
        $this->assertSame(1, $decision->index);
        $this->assertSame(
            ['RateLimit-Policy' => '"ip";q=1;w=60', 'RateLimit' => '"ip";r=0;t=31', 'Retry-After' => '31'],
            $decision->headers(),
        );
    }

    public function testABucketsHeaderHasTheTimeUntilMoreComes(): void
    {
        $decision = (new Limiter('api', '1/s burst=600', 'memory://?clock=manual'))->consume('a', 600);
        $this->assertSame('"api";r=0;t=1', $decision->headers()['RateLimit']);
    }

    public function testThereIsNoRetryAfterWhenNoWaitHelps(): void
    {
        $this->assertArrayNotHasKey('Retry-After', (new Limiter('api', '1/s'))->consume('a', 2)->headers());
    }

    public function testTheClientIsTheNearestAddressThatIsNotTrusted(): void
    {
        $hops = '192.0.2.1, 203.0.113.7';
        $this->assertSame('10.0.0.1', clientKey('10.0.0.1:4711', $hops));
        $this->assertSame('203.0.113.7', clientKey('10.0.0.1', $hops, '10.0.0.0/8'));
        $this->assertSame('192.0.2.1', clientKey('10.0.0.1', $hops, ['10.0.0.0/8', '203.0.113.7']));
        $this->assertSame('10.0.0.1', clientKey('10.0.0.1', "192.0.2.1\0\xff", '10.0.0.0/8'));
        $this->assertSame('203.0.113.7', clientKey('10.0.0.1', $hops, 1));
        $this->assertSame('192.0.2.1', clientKey('10.0.0.1', 'for=192.0.2.1, for=10.0.0.2', [2, 'forwarded']));
        $this->assertSame('2001:db8:0:100::/56', clientKey('2001:db8:0:1ff::1'));
    }
}
