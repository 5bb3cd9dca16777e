<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Support\Carbon;
use Sluicegate\Decision;
use Sluicegate\Internal\FailurePolicy;
use Sluicegate\Limiter;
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

    /** A failed store's fallback can't be asked for its windows, so it gets only these, which one peek covers. */
    private const OUTAGE_PERIODS = [
        1, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400, 31 * 86400, 366 * 86400,
    ];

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
            $sections = $this->store->inspect($this->name, $key)?->sections ?? [];
        } catch (StoreException) {
            $decision = $this->limiter(self::MOST, ...self::OUTAGE_PERIODS)->peek($key);
            $used = self::used($decision);
            return new Window($used, $used > 0 ? self::OUTAGE_PERIODS[$decision->rule] : null, degraded: true);
        }
        // There are several only if first hits with different decays have raced.
        usort($sections, static fn (object $one, object $other): int => $other->used <=> $one->used);
        return new Window($sections[0]->used ?? 0, $sections ? (int) $sections[0]->period : null, degraded: false);
    }

    public function secondsLeft(string $key): int
    {
        $period = $this->window($key)->period;
        if ($period === null) {
            return 0;
        }
        // Only the store knows its own clock.
        $decision = $this->limiter(self::MOST, $period)->peek($key);
        return (int) ceil(max($decision->resetAfter, $decision->retryAfter));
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
        $limiter = $this->limiter(self::MOST, ...self::OUTAGE_PERIODS);
        try {
            $limiter->reset($key);
        } catch (StoreException) {
            // Unlike a reset, a refund follows the failure policy.
            $limiter->refund($key, self::MOST);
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
        if ($decision->degraded) {
            // Its refund could reach a store that it was never charged to.
            return new Attempt(null);
        }
        $refunds = [];
        foreach ($calls as $key => [$limiter]) {
            $refund = static fn () => $limiter->refund($key, 1, $decision->at);
            $refunds += array_fill_keys($items[$key]['limits'], $refund);
        }
        return new Attempt(null, $refunds);
    }

    private function limiter(int $most, int ...$periods): Limiter
    {
        $rules = array_map(static fn (int $period): string => "$most/{$period}s fixed_window", $periods);
        return new Limiter($this->name, implode(';', $rules), $this->store);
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
        if ($window->period !== null || $decay < 1) {
            return $window->period;
        }
        $longEnough = array_filter(self::OUTAGE_PERIODS, static fn (int $period): bool => $period >= $decay);
        return $window->degraded && $longEnough ? min($longEnough) : $decay;
    }

    private static function used(Decision $decision): int
    {
        return FailurePolicy::wavedThrough($decision) ? 0 : self::MOST - $decision->remaining;
    }
}
