<?php

declare(strict_types=1);

namespace Sluicegate\Http;

/**
 * What the middlewares that one request passes have in common. A framework's request has it as an attribute.
 *
 * @internal
 */
final class RequestState
{
    public const FAILED = 400;
    public const SUCCEEDED = 200;

    /** The servers that run a script for each request. */
    private const SCRIPT_SAPIS = ['fpm-fcgi', 'cgi-fcgi', 'apache2handler', 'litespeed', 'cli-server'];

    /** That of PlainMiddleware, which has no request to keep it on. */
    public static ?self $plain = null;

    /** The library's note of the limits that have counted the request. */
    public string $applied;
    /** @var list<ShadowResult> */
    public array $shadows;
    private ?int $mark = null;

    /** @param self|null $outer Not shared, since a script may hand its framework several requests. */
    private function __construct(private readonly ?self $outer)
    {
        $this->applied = $outer->applied ?? '';
        $this->shadows = $outer->shadows ?? [];
    }

    /** The state in a request's attribute, or else a new one. */
    public static function of(mixed $attribute): self
    {
        return $attribute instanceof self ? $attribute : new self(self::$plain);
    }

    public static function scriptIsOneRequest(): bool
    {
        return \in_array(PHP_SAPI, self::SCRIPT_SAPIS, true);
    }

    public function addShadow(ShadowResult $result): void
    {
        $this->shadows[] = $result;
        $this->outer?->addShadow($result);
    }

    /** @param self::FAILED|self::SUCCEEDED $status */
    public function mark(int $status): void
    {
        $this->mark = $status;
        $this->outer?->mark($status);
    }

    /** The status that stands for what the handler said of its attempt, if it said anything. */
    public function markedStatus(): ?int
    {
        return $this->mark;
    }
}
