<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Fpm, Scratch};

final class FpmMiddlewareTest extends TestCase
{
    private static string $programs;
    private static Fpm $fpm;

    public static function setUpBeforeClass(): void
    {
        $package = Scratch::package();
        self::$programs = "$package/tests/programs";
        // With errors on display, PHP doesn't make a dead script's status 500.
        self::$fpm = new Fpm(Fpm::ini($package, 'as sluicegate-install says') + ['display_errors' => '1']);
    }

    public static function tearDownAfterClass(): void
    {
        self::$fpm->stop();
    }

    public static function endings(): array
    {
        return [
            ['plain', 'return', 0],
            ['plain', 'exit', 0],
            ['plain', 'exit with 401', 1],
            ['plain', 'exception', 1],
            ['plain', 'fatal', 1],
            ['plain', 'exit in shutdown', 0],
            ['plain', 'status afterwards', 1],
            ['plain', 'fatal afterwards', 1],
            ['psr15', 'return', 0],
            ['psr15', 'exit', 1],
            ['psr15', 'exception', 1],
            ['psr15', 'fatal', 1],
            ['psr15', 'exit in shutdown', 0],
        ];
    }

    /** @dataProvider endings */
    public function testEveryEndingFreesTheSlotAndFailuresCount(string $middleware, string $ending, int $used): void
    {
        $name = "$middleware $ending";
        $this->end(compact('name', 'middleware', 'ending'));
        $this->assertSame("used $used, free", $this->end(compact('name')));
    }

    /**
     * @testWith ["plain"]
     *           ["psr15"]
     */
    public function testASlotIsHeldUntilTheScriptEnds(string $middleware): void
    {
        $answer = $this->end(['name' => $middleware, 'middleware' => $middleware, 'ending' => 'return']);
        $this->assertSame('used 0, held', $answer);
    }

    public function testNestedPlainMiddlewaresPassValuesThroughAndTheInnerOneShows(): void
    {
        $served = self::$fpm->request(self::$programs . '/middleware-nested.php');
        $this->assertMatchesRegularExpression('/^RateLimit: "inner";r=0.*^hello Ada of 1$/ms', $served);
        $this->assertStringContainsString('RateLimit-Policy: "outer";q=9;w=3600, "inner";q=1;w=3600', $served);
        $refused = self::$fpm->request(self::$programs . '/middleware-nested.php');
        $this->assertMatchesRegularExpression('/^Status: 429.*^Retry-After: .*^no Ada of 1$/ms', $refused);
    }

    public function testAScriptCountsOnceAndSharesItsMarkAcrossBothMiddlewares(): void
    {
        $page = self::$programs . '/middleware-again.php';
        $this->assertSame(['used 1', 'used 2'], [self::$fpm->body($page), self::$fpm->body($page)]);
    }

    public function testPreloadingNeedsNoPsrInterfaces(): void
    {
        $this->assertDoesNotMatchRegularExpression("/Can't preload|Psr15Middleware/", self::$fpm->log());
    }

    private function end(array $query): string
    {
        return self::$fpm->body(self::$programs . '/middleware-ending.php', $query);
    }
}
