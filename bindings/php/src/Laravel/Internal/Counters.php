<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Support\Carbon;
use Sluicegate\Decision;
use Sluicegate\Internal\FailurePolicy;
use Sluicegate\Internal\Items;
use Sluicegate\Limiter;
use Sluicegate\Section;
use Sluicegate\Store;
use Sluicegate\StoreException;

/**
 * Laravel's counters, as fixed windows.
 *
 * Laravel has one count for a key, which lasts for the decay of the hit that began it, and most of its
 * calls don't say what that was. So each call first asks the store which window is running.
 *
 * Only a limit that comes with an override key, as those of `throttle` do, follows overrides.
 *
 * @internal
 * @phpstan-type Item array{
 *     period: int,
 *     room: int,
 *     overrideKey: string|null,
 *     alias: string|null,
 *     isOverridden: bool,
 *     limits: list<int|string>,
 * }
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
        $sections = array_filter($sections, self::isLaravels(...));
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

    /** Whether the key has used `$most` attempts. If it has, the metrics count a refusal. */
    public function isFull(string $key, int $most): bool
    {
        $window = $this->window($key);
        if ($window->period === null || $window->used < $most) {
            return false;
        }
        // The metrics count a refusal only if the store is asked to decide. There may be room by now.
        $limiter = $this->limiter($most, $window->period);
        $decision = $limiter->reserve($key, 1, 0);
        if ($decision->allowed && !FailurePolicy::wavedThrough($decision)) {
            $limiter->refund($key, 1, $decision->at);
        }
        return !$decision->allowed;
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
        // Unlike a charge, a reservation counts in the metrics. Unlike consume(), it never prefetches.
        $decision = $amount > 0 ? $limiter->reserve($key, $amount, 0) : null;
        if ($decision === null || !$decision->allowed) {
            $decision = $limiter->charge($key, max($amount, 0));
        }
        return self::used($decision);
    }

    /**
     * @param array<array{string, int, int, string|null, string|null}> $limits Each a key, most attempts, decay,
     *     override key and alias.
     */
    public function take(array $limits): Attempt
    {
        $windows = $items = $quotas = [];
        foreach ($limits as $position => [$key, $most, $decay, $overrideKey, $alias]) {
            $window = $windows[$key] ??= $this->window($key);
            $period = $items[$key]['period'] ?? self::period($window, $decay);
            $peek = fn (): Decision => $this->limiter(self::MOST, $period ?? 1, $overrideKey)->peek($key);
            $quotas[$position] = static fn (): Quota => new Quota($peek());

            // As in Laravel, limits with one key share its count, and each adds to it.
            $earlier = $items[$key]['limits'] ?? [];
            $isFull = $window->used + \count($earlier) >= $most;
            // In any other case the call that counts is the same with an override as without.
            $mustAsk = $isFull || $earlier !== [] || $period === null;
            $decision = $mustAsk && $overrideKey !== null ? $peek() : null;
            $isOverridden = $decision?->isOverridden() ?? false;
            $item = [
                'period' => $period ?? 1,
                'room' => min(($items[$key]['room'] ?? self::MOST) + 1, $most),
                'overrideKey' => $overrideKey,
                'alias' => $alias,
                'isOverridden' => $isOverridden,
                'limits' => [...$earlier, $position],
            ];
            if ($isFull && !$isOverridden) {
                // The metrics count a refusal only if the store is asked to consume. There may be room by now.
                $attempt = $this->consume([$key => $item], $quotas);
                if ($attempt->refusedBy === null && \count($limits) === 1) {
                    return $attempt;
                }
                array_map($attempt->refund(...), $item['limits']);
                return new Attempt($position, quotas: [$position => static fn () => new Quota($decision ?? $peek())]);
            }
            if ($period !== null || $isOverridden) {
                $items[$key] = $item;
            }
        }
        return $items ? $this->consume($items, $quotas) : new Attempt(null, quotas: $quotas);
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

    /**
     * @param array<Item> $items By key.
     * @param array<\Closure(): Quota> $quotas By limit.
     */
    private function consume(array $items, array $quotas): Attempt
    {
        $calls = [];
        foreach ($items as $key => $item) {
            $limiter = $this->limiter($item['room'], $item['period'], $item['overrideKey'], $item['alias']);
            $calls[$key] = [$limiter, $key, $item['isOverridden'] ? 1 : \count($item['limits'])];
        }
        $decision = (new Items($calls))->consumeInTurn();
        if (!$decision->allowed) {
            $position = array_values($items)[$decision->index]['limits'][0];
            return new Attempt($position, quotas: [$position => static fn (): Quota => new Quota($decision)]);
        }
        if (FailurePolicy::wavedThrough($decision)) {
            return new Attempt(null, quotas: $quotas);
        }
        $refunds = [];
        foreach ($calls as $key => [$limiter, , $cost]) {
            $positions = $items[$key]['limits'];
            $giveBack = static fn () => $limiter->refund($key, 1, $decision->at);
            // Under an override the key's limits have counted once between them, so only the last refunds.
            $refunds += array_fill_keys($positions, self::skipping(\count($positions) - $cost, $giveBack));
        }
        return new Attempt(null, $refunds, $quotas);
    }

    /**
     * @param \Closure(): void $function
     * @return \Closure(): void The same, except that its first calls do nothing.
     */
    private static function skipping(int $calls, \Closure $function): \Closure
    {
        return static function () use (&$calls, $function): void {
            if (--$calls < 0) {
                $function();
            }
        };
    }

    private function limiter(int $most, int $period, ?string $overrideKey = null, ?string $alias = null): Limiter
    {
        $rule = "$most/{$period}s fixed_window";
        return Limiter::withOverrideKey($this->name, $rule, $this->store, $overrideKey, $alias);
    }

    private function setClock(): void
    {
        if ($this->followsCarbon) {
            $this->store->setTime((int) Carbon::now()->format('Uu'));
        }
    }

    /** An override's rules have sections of their own in the key's record. */
    private static function isLaravels(Section $section): bool
    {
        return $section->algorithm === 'fixed_window' && !$section->aligned && fmod($section->period, 1) === 0.0;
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
