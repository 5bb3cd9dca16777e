<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Psr\Http\Message\ResponseFactoryInterface;
use Psr\Http\Message\ResponseInterface;
use Psr\Http\Message\ServerRequestInterface as Request;
use Psr\Http\Server\MiddlewareInterface;
use Psr\Http\Server\RequestHandlerInterface;
use Sluicegate\Decision;
use Sluicegate\InFlightLimiter;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;

/**
 * Limits a PSR-15 application. A request that is served has its decision in the attribute `Decision::class`.
 *
 * The peer is the server parameter `REMOTE_ADDR`. Attributes such as `ip_address` are not used, because the middlewares
 * that set them can take an address that the client chose. A header that the response already has is left alone. If
 * your CORS middleware replaces Access-Control-Expose-Headers, list Retry-After and RateLimit there.
 *
 * A body is sent after the middleware returns. So under PHP-FPM, CGI, Apache's module, LiteSpeed and `php -S`, an
 * in-flight slot is held until the script ends. Under any other server the body is wrapped, and the slot is held until
 * the body has been read, closed or collected. An exception, a HEAD request or a status with no body frees it at once.
 */
final class Psr15Middleware implements MiddlewareInterface
{
    private readonly Gate $gate;

    /**
     * @param Limit|Limiter|InFlightLimiter|\Closure|array<Limit|Limiter|InFlightLimiter|\Closure> $limits Up to 16.
     * @param ResponseFactoryInterface $responseFactory Makes the response to a refusal.
     * @param (\Closure(Request): (string|int|\Stringable|null))|null $key It gives null for the client's key.
     * @param int|\Closure(Request): int $cost
     * @param bool $perRoute Whether each route's template counts apart.
     * @param (\Closure(Request): string)|null $route Gives the template, or '' if no route matches.
     * @param (\Closure(Request): bool)|null $skip Whether to let a request by, uncounted.
     * @param 'all'|'failed'|'successful'|(\Closure(Request, ResponseInterface): bool) $count Which responses count.
     * @param string|int|array<string|int>|null $trustedProxies Whose X-Forwarded-For is believed, or how many.
     * @param 'ietf'|'legacy'|'both'|'none' $headers
     * @param string|null $message A refusal's `detail`.
     * @param (\Closure(Request, Refusal): ResponseInterface)|null $onRefused Answers a refusal.
     * @throws SluicegateException
     */
    public function __construct(
        Limit|Limiter|InFlightLimiter|\Closure|array $limits,
        private readonly ResponseFactoryInterface $responseFactory,
        ?\Closure $key = null,
        mixed $cost = 1,
        mixed $perRoute = false,
        ?\Closure $route = null,
        ?\Closure $skip = null,
        string|\Closure $count = 'all',
        string|int|array|null $trustedProxies = null,
        string $headers = 'ietf',
        ?string $message = null,
        private readonly ?\Closure $onRefused = null,
    ) {
        $this->gate
            = new Gate($limits, $key, $cost, $perRoute, $route, $skip, $count, $trustedProxies, $headers, $message);
    }

    /**
     * What each limiter in shadow mode would have done with the request, in all of its middlewares so far.
     *
     * @return list<ShadowResult>
     */
    public static function shadows(Request $request): array
    {
        return self::state($request)->shadows;
    }

    /** Says that the request's attempt has failed, whatever its status. */
    public static function markFailed(Request $request): void
    {
        self::state($request)->mark(RequestState::FAILED);
    }

    /** Says that the request's attempt has succeeded, whatever its status. */
    public static function markSucceeded(Request $request): void
    {
        self::state($request)->mark(RequestState::SUCCEEDED);
    }

    /** @throws SluicegateException */
    public function process(Request $request, RequestHandlerInterface $handler): ResponseInterface
    {
        if ($request->getMethod() === 'OPTIONS' && Gate::isPreflight($request->getHeaders())) {
            return $handler->handle($request);
        }
        // Not an attribute such as `ip_address`: the usual middlewares set those from what a client can write.
        /** @var string $peer */
        $peer = $request->getServerParams()['REMOTE_ADDR'] ?? '';
        $state = self::state($request);
        $admission = $this->gate->admit($request, $state, [
            'peer' => $peer,
            'forwarded_for' => $request->getHeaderLine('X-Forwarded-For'),
            'forwarded' => $request->getHeaderLine('Forwarded'),
        ]);
        if ($admission === null) {
            return $handler->handle($request);
        }
        $request = $request->withAttribute(RequestState::class, $state);
        if ($admission->decision !== null) {
            $request = $request->withAttribute(Decision::class, $admission->decision);
        }
        $response = $admission->refusal === null
            ? self::serve($admission, $request, $handler)
            : $this->refuse($request, $admission->refusal);
        foreach ($admission->headers as $name => $value) {
            if ($name === Admission::EXPOSE_HEADERS || !$response->hasHeader($name)) {
                $response = $response->withAddedHeader($name, $value);
            }
        }
        return $response;
    }

    private static function state(Request $request): RequestState
    {
        return RequestState::of($request->getAttribute(RequestState::class));
    }

    private function refuse(Request $request, Refusal $refusal): ResponseInterface
    {
        if ($this->onRefused !== null) {
            return ($this->onRefused)($request, $refusal);
        }
        $response = $this->responseFactory->createResponse($refusal->status);
        $body = $response->getBody();
        $body->write($refusal->body);
        if ($body->isSeekable()) {
            $body->rewind();
        }
        return $response->withHeader('Content-Type', Refusal::CONTENT_TYPE);
    }

    private static function serve(
        Admission $admission,
        Request $request,
        RequestHandlerInterface $handler,
    ): ResponseInterface {
        $response = $admission->serve(static function () use ($admission, $request, $handler): ResponseInterface {
            $response = $handler->handle($request);
            $admission->settle($response->getStatusCode(), [$request, $response]);
            return $response;
        });
        if (!$admission->holdsSlots || self::sendsNoBody($request, $response)) {
            $admission->release();
        } elseif (RequestState::scriptIsOneRequest()) {
            // This outlasts an outer middleware that reads or replaces the body.
            $admission->keepToScriptEnd();
        } else {
            return $response->withBody(new Psr7Body($response->getBody(), $admission->release(...)));
        }
        return $response;
    }

    private static function sendsNoBody(Request $request, ResponseInterface $response): bool
    {
        return $request->getMethod() === 'HEAD' || \in_array($response->getStatusCode(), [204, 205, 304], true);
    }
}
