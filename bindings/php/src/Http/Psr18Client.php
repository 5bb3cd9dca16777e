<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Psr\Http\Client\ClientExceptionInterface;
use Psr\Http\Client\ClientInterface;
use Psr\Http\Message\RequestInterface;
use Psr\Http\Message\ResponseInterface;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\HeaderLines;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;

/**
 * Keeps a PSR-18 client, such as Guzzle's or Symfony's, within an API's limits.
 *
 * Each request waits for room. A 429, or a 503 with Retry-After, pauses every worker on the store, and the request is
 * sent again.
 */
final class Psr18Client implements ClientInterface
{
    private readonly OutboundPolicy $policy;

    /**
     * `key`, `cost` and `settle` are the defaults of each limit.
     *
     * @param Limit|Limiter|InFlightLimiter|\Closure|array<Limit|Limiter|InFlightLimiter|\Closure> $limits
     * @param (\Closure(RequestInterface): (string|int|\Stringable|null))|null $key By default, and for null, the host.
     * @param int|(\Closure(RequestInterface): int) $cost The cost, or an estimate of it.
     * @param (\Closure(ResponseInterface): (int|null))|null $settle Gives the real cost.
     * @param int $retries How many times a request that the provider refuses is sent again.
     * @param float $maxPause The longest pause that a provider can bring about, in seconds.
     * @param float|null $timeout How many seconds a request may wait for room; null for as long as it takes.
     * @param float|null $margin How many seconds longer one request may take to arrive than another.
     * @throws SluicegateException
     */
    public function __construct(
        private readonly ClientInterface $client,
        Limit|Limiter|InFlightLimiter|\Closure|array $limits,
        ?\Closure $key = null,
        mixed $cost = 1,
        ?\Closure $settle = null,
        int $retries = 2,
        mixed $maxPause = 60,
        mixed $timeout = null,
        mixed $margin = null,
    ) {
        $limits = Limit::withDefaults($limits, $key, $cost, false, $settle);
        $this->policy = new OutboundPolicy($limits, $retries, $maxPause, $timeout, $margin);
    }

    /** @throws ClientExceptionInterface|SluicegateException */
    public function sendRequest(RequestInterface $request): ResponseInterface
    {
        $call = $this->policy->begin($request, $request->getUri()->getHost());
        if ($call === null) {
            return $this->client->sendRequest($request);
        }
        try {
            $response = $this->sendInTurn($call, $request);
            $body = $response->getBody();
            if (!$body->isSeekable()) {
                // It is still arriving, and can be read only once.
                if ($call->holdsSlots()) {
                    [$release, $call] = [$call->release(...), null];
                    return $response->withBody(new Psr7Body($body, $release));
                }
            } elseif (self::isWhole($response) && array_filter($call->settlers) !== []) {
                $call->settle(array_map(static fn (?\Closure $it) => self::realCost($it, $response), $call->settlers));
            }
            return $response;
        } finally {
            $call?->release();
        }
    }

    private function sendInTurn(OutboundCall $call, RequestInterface $request): ResponseInterface
    {
        $canResend = $request->getBody()->isSeekable();
        do {
            $refusal = $call->wait();
            if ($refusal !== null) {
                throw new Psr18LimitException($refusal[0], $refusal[1], $refusal[2]);
            }
            if ($canResend) {
                $request->getBody()->rewind();
            }
            $response = $this->client->sendRequest($request);
        } while ($call->respond($response->getStatusCode(), HeaderLines::format($response->getHeaders()), $canResend));
        return $response;
    }

    private static function isWhole(ResponseInterface $response): bool
    {
        return intdiv($response->getStatusCode(), 100) === 2
            && !str_starts_with($response->getHeaderLine('Content-Type'), 'text/event-stream');
    }

    private static function realCost(?\Closure $settle, ResponseInterface $response): mixed
    {
        $cost = $settle === null ? null : $settle($response);
        $response->getBody()->rewind();
        return $cost;
    }
}
