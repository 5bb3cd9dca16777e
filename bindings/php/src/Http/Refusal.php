<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Sluicegate\Decision;

/** Why a middleware doesn't serve a request, and what it would answer. */
final class Refusal
{
    /** The media type of the body. */
    public const CONTENT_TYPE = 'application/problem+json';

    /** @internal Refusals come from a middleware. */
    public function __construct(
        /** 429, or 503 for `store_error`. */
        public readonly int $status,
        /** `limited`, `blocked`, `too_large`, `store_error`, or one added later. */
        public readonly string $reason,
        /** JSON. */
        public readonly string $body,
        /** Null if it was an in-flight limit that refused. */
        public readonly ?Decision $decision,
    ) {
    }
}
