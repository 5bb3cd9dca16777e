<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use FFI;
use FFI\CData;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Library;
use Sluicegate\Limiter;

/**
 * A request and its limits, as the library reads them.
 *
 * @internal
 */
final class Visit
{
    /** Points to the one request. */
    public readonly CData $requests;

    private readonly CData $parts;
    /** @var list<Limiter|InFlightLimiter> */
    private array $limiters = [];
    /** @var list<CData> What the structs point to. */
    private array $buffers = [];

    public function __construct(int $room)
    {
        $ffi = Library::ffi();
        $this->parts = $ffi->new("sluicegate_part[$room]");
        $this->requests = $requests = $ffi->new('sluicegate_request[1]');
        $requests[0]->size = FFI::sizeof($requests);
        $requests[0]->parts = $ffi->cast('sluicegate_part *', FFI::addr($this->parts));
    }

    /** Adds a limit, unless it chooses no limiter for this request. */
    public function add(Limit $limit, mixed $request): void
    {
        $limiter = $limit->limiter instanceof \Closure ? ($limit->limiter)($request) : $limit->limiter;
        if ($limiter === null) {
            return;
        }
        if (!$limiter instanceof Limiter && !$limiter instanceof InFlightLimiter) {
            throw Argument::wrong("a limit's Closure must give a Limiter, an InFlightLimiter or null", $limiter);
        }
        $part = $this->parts[\count($this->limiters)];
        $part->size = FFI::sizeof($part);
        // cast() takes a reference, which a read-only property can't give.
        $id = $limiter->handle()->id;
        $part->limiter = Library::ffi()->cast('void *', $id);
        $part->per_route = (int) $limit->perRoute;
        if ($limit->key !== null && ($key = ($limit->key)($request)) !== null) {
            $this->point($part, 'key', Argument::keyToCopy($key));
        }
        if ($limiter instanceof Limiter) {
            $cost = $limit->cost ?? 1;
            $part->cost = $cost instanceof \Closure ? Argument::cost($cost($request)) : $cost;
        }
        $this->limiters[] = $limiter;
        $fields = $this->requests[0];
        $fields->count = \count($this->limiters);
    }

    /** @param array<string, string> $texts By the names of the request's fields. */
    public function describe(array $texts): void
    {
        foreach ($texts as $field => $text) {
            if ($text !== '') {
                $this->point($this->requests[0], $field, $text);
            }
        }
    }

    /** @return list<Limiter|InFlightLimiter> */
    public function limiters(): array
    {
        return $this->limiters;
    }

    private function point(CData $struct, string $field, string $bytes): void
    {
        $struct->$field = Argument::pointer($bytes, $this->buffers);
        $struct->{"{$field}_length"} = \strlen($bytes);
    }
}
