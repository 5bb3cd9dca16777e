<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Frameworks;

use PHPUnit\Framework\Attributes\DataProvider;
use PHPUnit\Framework\TestCase;
use Sluicegate\Tests\Harness\{Process, Scratch, Stores};

/** What the command shows of the adapters' calls. */
final class OnCallTest extends TestCase
{
    private array $environment;

    protected function setUp(): void
    {
        $this->environment = [
            'SLUICEGATE_STORE' => Stores::shared(),
            'SLUICEGATE_METRICS' => Scratch::folder() . '/metrics',
        ];
    }

    public function testALaravelClientIsFoundByItsIdOrAddressAndNothingElseIsStored(): void
    {
        $this->assertSame('200 200 200 200 200 200 200 200 200', $this->play('clients'));
        $keysOf = fn (string $client) => explode("\n", trim($this->command('keys', 'shop', '--client', $client)));
        $this->assertEqualsCanonicalizing([md5('api42'), sha1('42')], $keysOf('42'));
        $this->assertSame([md5('api203.0.113.9')], $keysOf('203.0.113.9'));
        $this->assertCount(2, $keysOf('2001:db8::1'));

        preg_match_all('/\S+\|\S+/', $this->command('top'), $aliases);
        $this->assertEqualsCanonicalizing(
            ['api|42', 'api|203.0.113.9', 'throttle|42', 'throttle|2001:db8::1', 'login|2001:db8::1', 'upload|7'],
            $aliases[0],
        );
        $stored = file_get_contents(substr(strtok($this->environment['SLUICEGATE_STORE'], '?'), strlen('shared://')));
        $found = array_filter(['api|42', 'secret', 'ada@'], fn (string $text) => str_contains($stored, $text));
        $this->assertSame(['api|42'], $found);
    }

    public function testTopShowsTheLimitAndTheRefusalsOfThrottle(): void
    {
        $this->play('throttle');
        $this->assertMatchesRegularExpression('/^ *2 +2 +\S+ +3 .* api\|42$/m', $this->command('top'));
    }

    public function testAKeyThatTheFacadeHasTouchedHasItsAliasAfterTheNextRequest(): void
    {
        $this->assertSame('200 2 1 429', $this->play('touched'));
        $this->assertSame(md5('api42'), trim($this->command('keys', 'shop', '--client', '42')));
    }

    public static function scenarios(): array
    {
        return [
            ['throttle', '200 200 429 429 429', ['ok' => 2, 'limited' => 3]],
            ['pair', '200 429 429', ['ok' => 2, 'limited' => 2]],
            ['attempt', '1 0 0', ['ok' => 1, 'limited' => 2]],
            ['hit', '1 2 0 0 0', ['ok' => 2, 'limited' => 3]],
            ['symfony', '1 0 0 1 0 0 1 0 0', ['ok' => 3, 'limited' => 6]],
        ];
    }

    /** @dataProvider scenarios */
    #[DataProvider('scenarios')]
    public function testEachRefusalCountsOnce(string $scenario, string $answers, array $counts): void
    {
        $this->assertSame($answers, $this->play($scenario));
        $sample = '/^sluicegate_decisions_total\{limiter="shop".*reason="(\w+)".*\} ([1-9]\d*)$/m';
        preg_match_all($sample, $this->command('metrics'), $samples);
        $this->assertEquals($counts, array_combine($samples[1], $samples[2]));
    }

    private function play(string $scenario): string
    {
        $command = ['php', __DIR__ . '/programs/on-call.php', $scenario, $this->environment['SLUICEGATE_STORE']];
        return Process::run($command, $this->environment)->output;
    }

    private function command(string ...$arguments): string
    {
        $run = Process::run([__DIR__ . '/../../../../target/debug/sluicegate', ...$arguments], $this->environment);
        $this->assertSame(0, $run->status, $run->output);
        return $run->output;
    }
}
