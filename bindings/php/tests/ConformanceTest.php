<?php

declare(strict_types=1);

namespace Sluicegate\Tests;

use PHPUnit\Framework\TestCase;
use Sluicegate\{Attempt, ConfigException, Decision, InFlightLimiter, Limiter, Rule, Store};
use Sluicegate\Tests\Harness\{Server, Stores};

use function Sluicegate\{attemptAll, consumeAll};

final class ConformanceTest extends TestCase
{
    /** @dataProvider \Sluicegate\Tests\Harness\Stores::each */
    public function testEveryDecisionIsAsListed(string $url): void
    {
        $store = new Store($url);
        foreach (self::cases('decisions') as $line => $step) {
            if (isset($step['scenario'])) {
                $scenario = $step + ['name' => "scenario-$line"];
                continue;
            }
            $decision = self::perform($store, $scenario, $step);
            foreach ($step['expect'] ?? [] as $field => $expected) {
                $actual = $decision->{lcfirst(str_replace('_', '', ucwords($field, '_')))};
                $expected = is_float($actual) && $expected !== null ? $expected / 1e6 : $expected;
                $this->assertSame($expected, $actual, "$field on line $line");
            }
        }
    }

    public static function leaseStores(): array
    {
        return Stores::each() + ['memcached' => [Server::lasting('memcached')->url('clock=manual')]];
    }

    /** @dataProvider leaseStores */
    public function testEveryLeaseIsAsListed(string $url): void
    {
        $store = new Store($url);
        foreach (self::cases('leases') as $line => $step) {
            if (isset($step['scenario'])) {
                $scenario = $step + ['name' => "scenario-$line", 'key' => 'a', 'timeout' => 0, 'shadow' => false];
                $leases = [];
                continue;
            }
            $step += $scenario;
            $store->setTime($step['start'] + $step['t']);
            $time = $step['lease'] / 1e6;
            $limiter = new InFlightLimiter($step['name'], $step['limit'], $time, $store, shadow: $step['shadow']);
            $id = $step['id'];
            $actual = match ($step['op']) {
                'acquire' => get_object_vars($leases[$id] = $limiter->acquire($step['key'], $step['timeout'] / 1e6)),
                'renew' => ['live' => $leases[$id]->renew()],
                'release' => $leases[$id]->release(),
            };
            foreach ($step['expect'] ?? [] as $field => $expected) {
                $this->assertSame($expected, $actual[$field], "$field on line $line");
            }
        }
    }

    /** @dataProvider ruleTexts */
    public function testEveryRuleTextIsReadAsListed(array $case): void
    {
        if (isset($case['error_quotes'])) {
            $this->expectException(ConfigException::class);
            $this->expectExceptionMessageMatches('/' . preg_quote($case['error_quotes'], '/') . '/');
        }
        $describe = fn (Rule $rule) => array_filter([
            'count' => $rule->count,
            'period' => (int) round($rule->period * 1e6),
            'algorithm' => $rule->algorithm,
            'burst' => $rule->burst,
            'queue' => $rule->queue,
            'refill' => $rule->stepped ? 'step' : null,
            'align' => $rule->align,
            'anchor' => $rule->anchor,
            'block' => (int) round($rule->block * 1e6),
            'block_max' => (int) round($rule->blockMax * 1e6),
        ]);
        $actual = array_map($describe, (new Limiter('rules', $case['text'], 'memory://'))->rules());
        $this->assertEquals(array_map('array_filter', $case['rules'] ?? []), $actual);
    }

    public static function ruleTexts(): iterable
    {
        foreach (self::cases('rules') as $line => $case) {
            yield "line $line" => [$case];
        }
    }

    private static function cases(string $name): iterable
    {
        foreach (file(__DIR__ . "/../../../tests/conformance/$name.jsonl") as $index => $line) {
            yield $index + 1 => json_decode($line, true, flags: JSON_THROW_ON_ERROR);
        }
    }

    private static function perform(Store $store, array $scenario, array $step): ?Decision
    {
        $item = fn (array $item) => [
            new Limiter($scenario['name'], $item['rules'] ?? $scenario['rules'], $store),
            $item['key'] ?? 'a',
            $item['cost'] ?? 1,
        ];
        $store->setTime($scenario['start'] + $step['t']);
        [$limiter, $key, $cost] = $item($step);
        return match ($step['op']) {
            'consume' => $limiter->consume($key, $cost),
            'peek' => $limiter->peek($key, $cost),
            'reserve' => $limiter->reserve($key, $cost, $step['max_wait'] / 1e6),
            'charge' => $limiter->charge($key, $cost),
            'refund' => $limiter->refund($key, $cost, isset($step['at']) ? $scenario['start'] + $step['at'] : null),
            'block' => $limiter->block($key, $step['duration'] / 1e6),
            'reset' => $limiter->reset($key),
            'consume_all' => consumeAll(array_map($item, $step['items'])),
            'attempt' => self::end(
                isset($step['items']) ? attemptAll(array_map($item, $step['items'])) : $limiter->attempt($key),
                $step['ends'],
            ),
            'set_override', 'remove_override' => self::changeOverride($limiter, $step),
        };
    }

    private static function end(Attempt $attempt, string $ending): Decision
    {
        match ($ending) {
            'succeeded' => $attempt->succeed(),
            'failed' => $attempt->fail(),
            'abandoned' => null,
        };
        return $attempt->decision;
    }

    private static function changeOverride(Limiter $limiter, array $step): void
    {
        $target = [$step['kind'] => $step['kind'] === 'all' ? true : $step['pattern']];
        $duration = isset($step['duration']) ? $step['duration'] / 1e6 : null;
        $step['op'] === 'set_override'
            ? $limiter->setOverride($step['limit'], ...$target, duration: $duration)
            : $limiter->removeOverride(...$target);
    }
}
