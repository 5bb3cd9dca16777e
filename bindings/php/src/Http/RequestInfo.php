<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use FFI;
use FFI\CData;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Library;
use Sluicegate\Limiter;

/**
 * A request and its limits, as the library reads them.
 *
 * @internal
 */
final class RequestInfo
{
    /** @var CData<CData> Points to the one request. */
    public readonly CData $requests;

    /** @var CData<CData> */
    public readonly CData $parts;
    /** @var list<Limiter|InFlightLimiter> */
    private array $limiters = [];
    /** @var list<CData> What the structs point to. */
    private array $buffers = [];

    public function __construct(int $room)
    {
        $ffi = Library::ffi();
        /** @var CData<CData> $parts */
        $parts = $ffi->new("sluicegate_part[$room]");
        $this->parts = $parts;
        $this->requests = $requests = $ffi->new('sluicegate_request[1]');
        $requests[0]->size = FFI::sizeof($requests);
        $requests[0]->parts = $ffi->cast('sluicegate_part *', FFI::addr($parts));
    }

    /**
     * Refuses limits that would fail every request.
     *
     * @param list<Limit> $limits
     */
    public static function check(array $limits): void
    {
        $declared = new self(max(\count($limits), 1));
        foreach ($limits as $limit) {
            $part = $declared->nextPart($limit->limiter instanceof \Closure ? null : $limit->limiter, $limit);
            if ($limit->key !== null) {
                // The function's id stands for the key.
                $declared->point($part, 'key', (string) spl_object_id($limit->key));
            }
        }
        Call::run('sluicegate_parts_check', $declared->parts, \count($limits));
    }

    /** Adds a limit, unless it chooses no limiter for this request, and says whether it did. */
    public function add(Limit $limit, mixed $request): bool
    {
        $limiter = $limit->limiterFor($request);
        if ($limiter === null) {
            return false;
        }
        $part = $this->nextPart($limiter, $limit);
        if ($limit->key !== null && ($key = ($limit->key)($request)) !== null) {
            $this->point($part, 'key', Argument::keyToCopy($key));
        }
        if ($limiter instanceof Limiter) {
            $cost = $limit->cost ?? 1;
            $part->cost = $cost instanceof \Closure ? Argument::cost($cost($request)) : $cost;
        }
        $this->limiters[] = $limiter;
        return true;
    }

    /** @param array<string, string> $texts By the names of the request's fields. */
    public function describe(array $texts, string $applied): void
    {
        // Even an empty one, or the library would give none back.
        $this->point($this->requests[0], 'applied', $applied);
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

    private function nextPart(Limiter|InFlightLimiter|null $limiter, Limit $limit): CData
    {
        $request = $this->requests[0];
        $part = $this->parts[$request->count];
        $request->count += 1;
        $part->size = FFI::sizeof($part);
        $part->per_route = (int) $limit->perRoute;
        if ($limiter !== null) {
            // cast() takes a reference, which a read-only property can't give.
            /** @var int $id */
            $id = $limiter->handle()->id;
            $part->limiter = Library::ffi()->cast('void *', $id);
        }
        return $part;
    }

    private function point(CData $struct, string $field, string $bytes): void
    {
        $struct->$field = Argument::pointer($bytes, $this->buffers);
        $struct->{"{$field}_length"} = \strlen($bytes);
    }
}
