<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Sluicegate\ConfigException;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Limiter;

/** One of a middleware's limits. Its functions get the request, and what is null here is the middleware's. */
final class Limit
{
    public readonly \Closure|int|null $cost;
    public readonly ?bool $perRoute;

    /**
     * @param Limiter|InFlightLimiter|\Closure(mixed): (Limiter|InFlightLimiter|null) $limiter Or what chooses one.
     * @param (\Closure(mixed): (string|int|\Stringable|null))|null $key It gives null for the client's key.
     * @param int|(\Closure(mixed): int)|null $cost An in-flight limiter has no use for it.
     * @param bool|null $perRoute Whether each route's template counts apart.
     * @throws ConfigException
     */
    public function __construct(
        public readonly Limiter|InFlightLimiter|\Closure $limiter,
        public readonly ?\Closure $key = null,
        mixed $cost = null,
        mixed $perRoute = null,
    ) {
        $this->cost = $cost === null || $cost instanceof \Closure || (\is_int($cost) && $cost >= 0)
            ? $cost
            : throw Argument::wrong('the cost must be an int, 0 or more, or a Closure', $cost);
        $this->perRoute = $perRoute === null ? null : Argument::flag('perRoute', $perRoute);
    }
}
