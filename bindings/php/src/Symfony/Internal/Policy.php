<?php

declare(strict_types=1);

namespace Sluicegate\Symfony\Internal;

use Sluicegate\ConfigException;
use Sluicegate\Internal\Argument;

/**
 * Symfony's configuration of a limiter, as a rule.
 *
 * @internal
 */
final class Policy
{
    /** Months and years have one length, since a rule whose period changed with the date would lose its counts. */
    private const SECONDS = [
        'year' => 365 * 86400,
        'month' => 30 * 86400,
        'day' => 86400,
        'hour' => 3600,
        'minute' => 60,
        'second' => 1,
    ];

    private const OPTIONS = ['id', 'policy', 'limit', 'interval', 'rate', 'rate.interval', 'rate.amount', 'anchor_at'];

    public readonly string $rule;
    public readonly int $limit;
    public readonly bool $isBucket;
    /** In seconds. */
    public readonly int $interval;

    /**
     * @param array{
     *     id: string,
     *     policy: string,
     *     limit?: int,
     *     interval?: string,
     *     rate?: array{interval: string, amount?: int},
     *     anchor_at?: mixed,
     * } $config One that Symfony's factory has accepted, but for `anchor_at`.
     */
    public function __construct(array $config)
    {
        $this->limit = self::positive('limit', $config['limit'] ?? null);
        $this->isBucket = $config['policy'] === 'token_bucket';
        if ($this->isBucket) {
            $amount = self::positive('rate.amount', $config['rate']['amount'] ?? 1);
            $this->interval = self::seconds('rate.interval', $config['rate']['interval'] ?? null);
            $this->rule = "$amount/{$this->interval}s burst=$this->limit refill=step";
        } else {
            $this->interval = self::seconds('interval', $config['interval'] ?? null);
            $this->rule = isset($config['anchor_at'])
                ? "$this->limit/{$this->calendarPeriod($config['interval'] ?? '')} "
                    . Anchor::ruleOptions($config['anchor_at'])
                : "$this->limit/{$this->interval}s {$config['policy']}";
        }
    }

    /**
     * Refuses an option that would have no effect here, though a newer Symfony may accept it.
     *
     * @param array<mixed> $config
     */
    public static function checkOptions(array $config, string $parent = ''): void
    {
        foreach ($config as $name => $value) {
            $option = $parent . $name;
            if ($value !== null && !\in_array($option, self::OPTIONS, true)) {
                $options = implode(', ', self::OPTIONS);
                throw new ConfigException("Sluicegate doesn't support the option \"$option\": it has $options");
            }
            if ($value !== null && $option === 'anchor_at' && ($config['policy'] ?? null) !== 'fixed_window') {
                throw new ConfigException('the option "anchor_at" is only for the policy "fixed_window"');
            }
            if ($option === 'rate' && \is_array($value)) {
                self::checkOptions($value, 'rate.');
            }
        }
    }

    /** The interval as a rule's period, in which months and years are the calendar's. */
    private function calendarPeriod(string $interval): string
    {
        /** @var array{relative: array{year: int, month: int}} $parsed */
        $parsed = date_parse("+$interval");
        ['year' => $years, 'month' => $months] = $parsed['relative'];
        if ($years === 0 && $months === 0) {
            return "{$this->interval}s";
        }
        if ($this->interval !== $years * self::SECONDS['year'] + $months * self::SECONDS['month']) {
            throw Argument::wrong('with "anchor_at", an "interval" of months must have no days or hours', $interval);
        }
        return $months === 0 ? "$years years" : ($years * 12 + $months) . ' months';
    }

    private static function positive(string $option, ?int $number): int
    {
        return $number !== null && $number >= 1
            ? $number
            : throw Argument::wrong("the option \"$option\" must be 1 or more", $number);
    }

    private static function seconds(string $option, ?string $interval): int
    {
        /** @var array{hour: int|false, month: int|false, relative?: array<string, int|float>} $parsed */
        $parsed = date_parse('+' . ($interval ?? throw new ConfigException("the option \"$option\" is missing")));
        $parts = $parsed['relative'] ?? [];
        $seconds = 0;
        foreach (self::SECONDS as $unit => $length) {
            $seconds += ($parts[$unit] ?? 0) * $length;
        }
        $namesATime = $parsed['hour'] !== false || $parsed['month'] !== false
            || array_diff_key($parts, self::SECONDS) !== [];
        if ($namesATime || $seconds < 1 || !\is_int($seconds)) {
            $expectation = "the option \"$option\" must be a length of time from 1 second, such as \"15 minutes\"";
            throw Argument::wrong($expectation, $interval);
        }
        return $seconds;
    }
}
