<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Sluicegate\ConfigException;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Limiter;

/**
 * One limit of a middleware or an HTTP client. Its functions get the request. What is null here has the default.
 *
 * A function that returns null by reading an undefined key, as `$plans['misspelt']` does, causes a ConfigException.
 * Write `$plans[$name] ?? null` if an unknown plan has no limit.
 */
final class Limit
{
    public readonly \Closure|int|null $cost;
    public readonly ?bool $perRoute;

    /**
     * @param Limiter|InFlightLimiter|\Closure(mixed): (Limiter|InFlightLimiter|null) $limiter Or what chooses one.
     * @param (\Closure(mixed): (string|int|\Stringable|null))|null $key Null stands for the client, or the host.
     * @param int|(\Closure(mixed): int)|null $cost An in-flight limiter has no use for it.
     * @param bool|null $perRoute Whether each route's template counts apart.
     * @param (\Closure(mixed): (int|null))|null $settle In an HTTP client, gives the real cost from the response.
     * @throws ConfigException
     */
    public function __construct(
        public readonly Limiter|InFlightLimiter|\Closure $limiter,
        public readonly ?\Closure $key = null,
        mixed $cost = null,
        mixed $perRoute = null,
        public readonly ?\Closure $settle = null,
    ) {
        $this->cost = $cost === null || $cost instanceof \Closure || (\is_int($cost) && $cost >= 0)
            ? $cost
            : throw Argument::wrong('the cost must be an int, 0 or more, or a Closure', $cost);
        $this->perRoute = $perRoute === null ? null : Argument::flag('perRoute', $perRoute);
    }

    /**
     * @internal
     * @param mixed $given A limit, a limiter or a Closure, or an array of them.
     * @return list<self>
     */
    public static function withDefaults(
        mixed $given,
        ?\Closure $key,
        mixed $cost,
        mixed $perRoute,
        ?\Closure $settle,
    ): array {
        return array_map(static fn (mixed $limit): self => match (true) {
            $limit instanceof self => new self(
                $limit->limiter,
                $limit->key ?? $key,
                $limit->cost ?? $cost,
                $limit->perRoute ?? $perRoute,
                $limit->settle ?? $settle,
            ),
            $limit instanceof Limiter, $limit instanceof InFlightLimiter, $limit instanceof \Closure
                => new self($limit, $key, $cost, $perRoute, $settle),
            default => throw Argument::wrong('a limit must be a Limit, a limiter or a Closure', $limit),
        }, \is_array($given) ? array_values($given) : [$given]);
    }

    /**
     * PHP gives null for `$plans['misspelt']`, with only a warning. That must not pass for "no limit".
     *
     * @internal
     */
    public function limiterFor(mixed $request): Limiter|InFlightLimiter|null
    {
        if (!$this->limiter instanceof \Closure) {
            return $this->limiter;
        }
        [$mistake, $previous, $reporting] = [null, null, error_reporting()];
        $note = static function (int $level, string $text, mixed ...$place) use (&$mistake, &$previous, $reporting) {
            // The @ operator changes what is reported.
            if (str_starts_with($text, 'Undefined ') && error_reporting() === $reporting) {
                $mistake = $text;
            }
            return $previous === null ? false : $previous($level, $text, ...$place);
        };
        $previous = set_error_handler($note, E_WARNING);
        try {
            /** @var mixed $limiter */
            $limiter = ($this->limiter)($request);
        } finally {
            restore_error_handler();
        }
        if ($limiter === null && $mistake !== null) {
            throw new ConfigException(
                "a limit's Closure gave null by mistake ($mistake): give a limiter, or write ?? null to mean no limit",
            );
        }
        return $limiter === null || $limiter instanceof Limiter || $limiter instanceof InFlightLimiter
            ? $limiter
            : throw Argument::wrong("a limit's Closure must give a Limiter, an InFlightLimiter or null", $limiter);
    }
}
