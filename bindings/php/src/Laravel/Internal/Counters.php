<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Support\Carbon;
use Sluicegate\Decision;
use Sluicegate\Internal\FailurePolicy;
use Sluicegate\Limiter;
use Sluicegate\Section;
use Sluicegate\Store;
use Sluicegate\StoreException;

use function Sluicegate\consumeAll;

/**
 * Laravel's counters, as fixed windows.
 *
 * Laravel has one count for a key, which lasts for the decay of the hit that began it, and most of its
 * calls don't say what that was. So each call first asks the store which window is running.
 *
 * @internal
 */
final class Counters
{
    /** The largest count that a rule can have. */
    public const MOST = 1_000_000_000_000;

    /** Any period would do to ask what `allow` or `deny` says of a store that has failed. */
    private const OUTAGE_PERIOD = 60;

    public function __construct(
        private readonly Store $store,
        private readonly string $name,
        private readonly bool $followsCarbon,
    ) {
    }

    public function window(string $key): Window
    {
        $this->setClock();
        try {
            $sections = $this->store->inspectOrRecall($this->name, $key)?->sections ?? [];
        } catch (StoreException) {
            $used = self::used($this->limiter(self::MOST, self::OUTAGE_PERIOD)->peek($key));
            return new Window($used, $used > 0 ? self::OUTAGE_PERIOD : null);
        }
        // There are several only if first hits with different decays have raced.
        usort($sections, static fn (Section $one, Section $other): int => $other->used <=> $one->used);
        return new Window($sections[0]->used ?? 0, $sections ? (int) $sections[0]->period : null);
    }

    public function secondsLeft(string $key): int
    {
        $period = $this->window($key)->period;
        if ($period === null) {
            return 0;
        }
        // Only the store knows its own clock.
        $decision = $this->limiter(self::MOST, $period)->peek($key);
        return (int) ceil(max($decision->resetAfter, $decision->retryAfter ?? 0.0));
    }

    /** Adds to the count, or takes from it, and gives the new one. */
    public function add(string $key, int $decay, int $amount): int
    {
        $period = self::period($this->window($key), $decay);
        if ($period === null) {
            return max($amount, 0);
        }
        $limiter = $this->limiter(self::MOST, $period);
        if ($amount < 0) {
            $limiter->refund($key, -$amount);
        }
        return self::used($limiter->charge($key, max($amount, 0)));
    }

    /** @param array<array{string, int, int}> $limits Each a key, its most attempts and its decay. */
    public function take(array $limits): Attempt
    {
        $windows = $items = [];
        foreach ($limits as $position => [$key, $most, $decay]) {
            $window = $windows[$key] ??= $this->window($key);
            // As in Laravel, limits with one key share its count, and each adds to it.
            $item = $items[$key] ?? ['period' => self::period($window, $decay), 'room' => self::MOST, 'limits' => []];
            if ($window->used + \count($item['limits']) >= $most) {
                return new Attempt($position);
            }
            if ($item['period'] !== null) {
                $item['room'] = min($item['room'] + 1, $most);
                $item['limits'][] = $position;
                $items[$key] = $item;
            }
        }
        return $items ? $this->consume($items) : new Attempt(null);
    }

    public function clear(string $key): void
    {
        $this->setClock();
        try {
            $this->limiter(self::MOST, self::OUTAGE_PERIOD)->reset($key);
        } catch (StoreException) {
            // Unlike a reset, a refund follows the failure policy.
            $this->limiter(self::MOST, $this->window($key)->period ?? self::OUTAGE_PERIOD)->refund($key, self::MOST);
        }
    }

    /** @param array<array{period: int, room: int, limits: list<int|string>}> $items By key. */
    private function consume(array $items): Attempt
    {
        $calls = [];
        foreach ($items as $key => $item) {
            $calls[$key] = [$this->limiter($item['room'], $item['period']), $key, \count($item['limits'])];
        }
        $decision = consumeAll(array_values($calls));
        if (!$decision->allowed) {
            return new Attempt(array_values($items)[$decision->index]['limits'][0]);
        }
        if (FailurePolicy::wavedThrough($decision)) {
            return new Attempt(null);
        }
        $refunds = [];
        foreach ($calls as $key => [$limiter]) {
            $refund = static fn () => $limiter->refund($key, 1, $decision->at);
            $refunds += array_fill_keys($items[$key]['limits'], $refund);
        }
        return new Attempt(null, $refunds);
    }

    private function limiter(int $most, int $period): Limiter
    {
        return new Limiter($this->name, "$most/{$period}s fixed_window", $this->store);
    }

    private function setClock(): void
    {
        if ($this->followsCarbon) {
            $this->store->setTime((int) Carbon::now()->format('Uu'));
        }
    }

    /** The window that a hit belongs in; null if it would be forgotten at once. */
    private static function period(Window $window, int $decay): ?int
    {
        return $window->period ?? ($decay < 1 ? null : $decay);
    }

    private static function used(Decision $decision): int
    {
        return FailurePolicy::wavedThrough($decision) ? 0 : self::MOST - $decision->remaining;
    }
}
