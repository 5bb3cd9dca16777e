<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Psr\Http\Client\ClientExceptionInterface;
use Sluicegate\SluicegateException;

/** A request was not sent, because it had no room within the client's time-out, or can never have any. */
final class Psr18LimitException extends \RuntimeException implements ClientExceptionInterface, SluicegateException
{
    /**
     * @param string $reason As for a Decision.
     * @param float|null $retryAfter Seconds. It is null for an in-flight limit, and when no wait helps.
     * @param string $limiter The name of the limiter that refused.
     */
    public function __construct(
        public readonly string $reason,
        public readonly ?float $retryAfter,
        public readonly string $limiter = '',
    ) {
        parent::__construct("the request was not sent, because a limit refused it ($reason)");
    }
}
