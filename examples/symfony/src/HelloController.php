<?php

declare(strict_types=1);

namespace App;

use Sluicegate\Symfony\RateLimiterFactory;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;

use function Sluicegate\clientKey;

final class HelloController
{
    private const LONGEST_WAIT = 60;

    public function __construct(private readonly RateLimiterFactory $apiLimiter)
    {
    }

    public function __invoke(Request $request): Response
    {
        $limit = $this->apiLimiter->create(clientKey($request->getClientIp()))->consume();
        if (!$limit->isAccepted()) {
            // Symfony's times are whole seconds, so the difference can be one more than the longest real wait.
            $seconds = min($limit->getRetryAfter()->getTimestamp() - time(), self::LONGEST_WAIT);
            return new Response("Too many requests\n", 429, ['Retry-After' => $seconds]);
        }
        return new Response("Hello: {$limit->getRemainingTokens()} left\n");
    }
}
