<?php

declare(strict_types=1);

namespace Sluicegate;

use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Items;

/**
 * Consumes from 1 to 16 different records of one store: from all of them, or from none.
 *
 * The decision is the deciding item's, and its `index` is that item's position.
 *
 * @param array<array{0: Limiter, 1: string|int|\Stringable, 2?: int}> $items Each a limiter, a key and a cost.
 * @throws SluicegateException
 */
function consumeAll(array $items): Decision
{
    return Call::decideAll(new Items($items));
}

/**
 * Like Limiter::wait(), over the items of consumeAll().
 *
 * @param array<array{0: Limiter, 1: string|int|\Stringable, 2?: int}> $items
 * @param float|null $timeout Seconds; null or INF for as long as it takes.
 * @throws SluicegateException
 */
function waitAll(array $items, mixed $timeout = null): Decision
{
    return (new Items($items))->wait($timeout);
}

/**
 * Like Limiter::attempt(), over the items of consumeAll(): it counts in all of them, or in none.
 *
 * @param array<array{0: Limiter, 1: string|int|\Stringable, 2?: int}> $items
 * @throws SluicegateException
 */
function attemptAll(array $items): Attempt
{
    return new Attempt(new Items($items));
}

/**
 * The key of the nearest address that isn't a trusted proxy's.
 *
 * @param string $peer The connection's remote address: `$_SERVER['REMOTE_ADDR']`.
 * @param string|null $forwardedFor The X-Forwarded-For header, or Forwarded if that is what the proxies write.
 * @param string|int|array<string|int> $trustedProxies Networks such as "10.0.0.0/8", or the number of proxies.
 * @throws SluicegateException
 */
function clientKey(string $peer, ?string $forwardedFor = null, string|int|array $trustedProxies = []): string
{
    $trusted = Argument::proxies($trustedProxies);
    $length = \strlen($forwardedFor ?? '');
    return Call::text('sluicegate_client_key', $peer, \strlen($peer), $forwardedFor, $length, $trusted);
}

/**
 * The metrics of all of this user's processes on this machine, in Prometheus's text format. It never waits for a store.
 *
 * @throws SluicegateException
 */
function metrics(): string
{
    return Call::text('sluicegate_metrics');
}
