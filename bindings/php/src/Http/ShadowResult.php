<?php

declare(strict_types=1);

namespace Sluicegate\Http;

/** What a limiter in shadow mode would have done with a request. */
final class ShadowResult
{
    /** @internal Shadow results come from a middleware. */
    public function __construct(
        /** The limiter's name. */
        public readonly string $limiter,
        /** As for a Decision: `ok` if it would have allowed the request. */
        public readonly string $reason,
    ) {
    }
}
