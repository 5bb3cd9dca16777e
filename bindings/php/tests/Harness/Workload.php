<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

use Sluicegate\{ConfigException, InFlightLimiter, Limiter, Store};
use Sluicegate\Http\{Gate, RequestState};

use function Sluicegate\{clientKey, consumeAll};

/** Makes and drops every kind of handle and text. The store's records soon stop growing. */
final class Workload
{
    /** The calls of the package that a round makes. */
    public const CALLS = 50;

    public static function round(string $url): void
    {
        $store = new Store($url);
        $open = new Limiter('open', '1000000000/hour fixed_window', $store, onError: 'raise');
        $shut = new Limiter('shut', '1/day', $store);
        $slots = new InFlightLimiter('slots', 1000, 3600, $store);
        new Store('memory://?size=64KB');

        $client = clientKey('203.0.113.7');
        for ($key = 0; $key < 7; $key++) {
            $open->consume($key);
            $shut->consume($key)->headers();
        }
        consumeAll([[$open, $client], [$shut, $client]]);
        $open->refund($client, 1, $open->wait($client)->at);
        $open->usage($client);
        $shut->keys()->current();
        $slots->acquire($client)->renew();
        $addresses = ['peer' => $client, 'forwarded_for' => '', 'forwarded' => ''];
        (new Gate([$open, $slots], count: 'failed'))->admit(null, RequestState::of(null), $addresses)->settle(200);
        (new Gate($shut))->admit(null, RequestState::of(null), $addresses);
        $open->attempt($client)->succeed();
        $open->attempt($client);
        $shut->attempt($client)->fail();
        $open->overrides();
        $date = date('Y-m-d\TH:i:s', random_int(0, 4_000_000_000));
        (new Limiter('billing', "5000/month align=Europe/Berlin from=$date", $store))->peek($client)->headers();
        try {
            $open->consume($client, -1);
        } catch (ConfigException) {
        }
    }

    /** How many slots the rounds have left taken. */
    public static function slotsHeld(string $url): int
    {
        return 999 - (new InFlightLimiter('slots', 1000, store: $url))->acquire('203.0.113.7')->remaining;
    }
}
