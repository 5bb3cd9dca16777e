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

/** Limits a PSR-15 application. A request that is served has its decision in the attribute `Decision::class`. */
final class Psr15Middleware implements MiddlewareInterface
{
    /** The servers that run a script for each request. */
    private const SCRIPT_SAPIS = ['fpm-fcgi', 'cgi-fcgi', 'apache2handler', 'litespeed', 'cli-server'];

    private readonly Gate $gate;

    /**
     * @param Limit|Limiter|InFlightLimiter|\Closure|array<Limit|Limiter|InFlightLimiter|\Closure> $limits Up to 16.
     * @param ResponseFactoryInterface $responseFactory Makes the response to a refusal.
     * @param (\Closure(Request): (string|int|\Stringable|null))|null $key It gives null for the client's key.
     * @param int|\Closure(Request): int $cost
     * @param bool $perRoute Whether each route's template counts apart.
     * @param (\Closure(Request): string)|null $route Gives the template, or '' if no route matches.
     * @param (\Closure(Request): bool)|null $skip Whether to let a request by, uncounted.
     * @param 'all'|'failed'|'successful' $count Which responses count.
     * @param string|array<string> $trustedProxies Whose X-Forwarded-For is believed.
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
        string $count = 'all',
        string|array $trustedProxies = [],
        string $headers = 'ietf',
        ?string $message = null,
        private readonly ?\Closure $onRefused = null,
    ) {
        $this->gate
            = new Gate($limits, $key, $cost, $perRoute, $route, $skip, $count, $trustedProxies, $headers, $message);
    }

    /** @throws SluicegateException */
    public function process(Request $request, RequestHandlerInterface $handler): ResponseInterface
    {
        /** @var string $peer */
        $peer = $request->getServerParams()['REMOTE_ADDR'] ?? '';
        $admission = $this->gate->admit($request, $peer, $request->getHeaderLine('X-Forwarded-For'));
        if ($admission === null) {
            return $handler->handle($request);
        }
        if ($admission->decision !== null) {
            $request = $request->withAttribute(Decision::class, $admission->decision);
        }
        $response = $admission->refusal === null
            ? self::serve($admission, $request, $handler)
            : $this->refuse($request, $admission->refusal);
        foreach ($admission->headers as $name => $value) {
            $response = $response->hasHeader($name) ? $response : $response->withHeader($name, $value);
        }
        return $response;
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
        $response = $admission->serve(static fn (): ResponseInterface => $handler->handle($request));
        $admission->settle($response->getStatusCode());
        if (!$admission->holdsSlots || self::sendsNoBody($request, $response)) {
            $admission->release();
        } elseif (\in_array(PHP_SAPI, self::SCRIPT_SAPIS, true)) {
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
