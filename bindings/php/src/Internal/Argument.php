<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI;
use FFI\CData;
use Sluicegate\ConfigException;

/**
 * Converts callers' values for the library, which checks their ranges.
 *
 * Keys, flags and numbers arrive as `mixed`: for a caller without strict types, a narrower type would
 * have PHP turn a cost of 1.9 into 1, the text 'false' into true, and the `false` of a failed look-up
 * into the key 0.
 *
 * @internal
 */
final class Argument
{
    public static function key(mixed $key): string
    {
        return \is_int($key) || \is_string($key) || $key instanceof \Stringable
            ? (string) $key
            : throw self::wrong('the key must be a string or an int', $key);
    }

    /** A key that is about to be copied. Of one that is too long, this is enough for the library to refuse it. */
    public static function keyToCopy(mixed $key): string
    {
        return substr(self::key($key), 0, Library::ffi()->SLUICEGATE_MAX_KEY + 1);
    }

    public static function cost(mixed $cost): int
    {
        return \is_int($cost) ? $cost : throw self::wrong('the cost must be an int', $cost);
    }

    public static function flag(string $what, mixed $flag): bool
    {
        return \is_bool($flag) ? $flag : throw self::wrong("$what must be true or false", $flag);
    }

    public static function time(string $what, mixed $time): int
    {
        return \is_int($time) ? $time : throw self::wrong("$what must be an int, in Unix microseconds", $time);
    }

    /** Seconds as microseconds. */
    public static function duration(string $what, mixed $seconds): int
    {
        if (!((\is_int($seconds) || \is_float($seconds)) && $seconds >= 0.0 && is_finite($seconds))) {
            throw self::wrong("$what must be a finite number of seconds, 0 or more", $seconds);
        }
        $microseconds = $seconds * 1e6;
        if ($microseconds >= PHP_INT_MAX) {
            throw self::wrong("$what must be a number of seconds that the clock can hold", $seconds);
        }
        // Before PHP 8.4, round() first cuts a number to 15 digits.
        return (int) ($microseconds + 0.5);
    }

    /**
     * Points to the seconds as microseconds.
     *
     * @param list<CData> $buffers Gains the number, which lives as long as it does.
     */
    public static function durationPointer(string $what, mixed $seconds, array &$buffers): CData
    {
        $buffers[] = $number = Library::ffi()->new('int64_t');
        $number->cdata = self::duration($what, $seconds);
        return FFI::addr($number);
    }

    /** A duration for which null and INF mean the longest there is. */
    public static function timeout(string $what, mixed $seconds): int
    {
        return $seconds === null || $seconds === INF
            ? Library::ffi()->SLUICEGATE_MAX_WAIT
            : self::duration($what, $seconds);
    }

    /**
     * Text that the library reads up to its first NUL. The message doesn't quote it: a URL may hold a password.
     *
     * @return ($text is null ? null : string)
     */
    public static function setting(string $what, #[\SensitiveParameter] ?string $text): ?string
    {
        return $text !== null && str_contains($text, "\0")
            ? throw new ConfigException("$what must not contain a NUL byte")
            : $text;
    }

    /** @param string|int|array<mixed> $proxies */
    public static function proxies(string|int|array $proxies): string
    {
        $text = static fn (mixed $part): string => \is_string($part) || \is_int($part)
            ? (string) $part
            : throw self::wrong('a trusted proxy must be a string, or an int for the number of proxies', $part);
        return self::setting('the trusted proxies', implode(',', array_map($text, (array) $proxies)));
    }

    /**
     * Copies bytes, with a NUL after them, for a struct to point to.
     *
     * @param list<CData> $buffers Gains the copy, which lives as long as it does.
     */
    public static function pointer(string $bytes, array &$buffers): CData
    {
        $ffi = Library::ffi();
        $buffers[] = $buffer = $ffi->new('char[' . (\strlen($bytes) + 1) . ']');
        FFI::memcpy($buffer, $bytes, \strlen($bytes));
        return $ffi->cast('char *', FFI::addr($buffer));
    }

    public static function wrong(string $expectation, mixed $value): ConfigException
    {
        $shown = \is_scalar($value) ? ' ' . substr(var_export($value, true), 0, 60) : '';
        return new ConfigException("$expectation, not " . get_debug_type($value) . $shown);
    }
}
