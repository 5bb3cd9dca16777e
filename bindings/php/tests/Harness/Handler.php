<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

use Psr\Http\Message\{ResponseInterface, ServerRequestInterface};
use Psr\Http\Server\RequestHandlerInterface;

/** A function as a PSR-15 handler. */
final class Handler implements RequestHandlerInterface
{
    public function __construct(private readonly \Closure $respond)
    {
    }

    public function handle(ServerRequestInterface $request): ResponseInterface
    {
        return ($this->respond)($request);
    }
}
