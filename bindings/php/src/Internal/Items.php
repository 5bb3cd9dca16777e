<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI;
use FFI\CData;
use Sluicegate\Decision;
use Sluicegate\Limiter;

/**
 * The items of a call over several records, as the library reads them.
 *
 * @internal
 */
final class Items
{
    /** @var CData<CData> */
    public readonly CData $array;
    public readonly int $count;
    /** @var list<Limiter> */
    private readonly array $limiters;
    /** @var list<CData> What the array's keys point to. */
    private array $buffers = [];

    /** @param array<mixed> $items */
    public function __construct(array $items)
    {
        $this->count = \count($items);
        // FFI has no empty arrays, and it is for the library to say how many items there may be.
        /** @var CData<CData> $array */
        $array = Library::ffi()->new('sluicegate_item[' . max($this->count, 1) . ']');
        $this->array = $array;
        $limiters = [];
        foreach (array_values($items) as $index => $item) {
            $isShaped = \is_array($item) && array_is_list($item) && \in_array(\count($item), [2, 3], true);
            if (!$isShaped || !$item[0] instanceof Limiter) {
                throw Argument::wrong("item $index must be [\$limiter, \$key] or [\$limiter, \$key, \$cost]", $item);
            }
            $limiters[] = $limiter = $item[0];
            $key = Argument::keyToCopy($item[1]);
            $slot = $this->array[$index];
            $slot->size = FFI::sizeof($slot);
            $slot->limiter = $limiter->handle()->id;
            $slot->key = Argument::pointer($key, $this->buffers);
            $slot->key_length = \strlen($key);
            $slot->cost = \count($item) === 3 ? Argument::cost($item[2]) : 1;
        }
        $this->limiters = $limiters;
    }

    /** Reads the library's answer to a call on these items. */
    public function decision(CData $raw): Decision
    {
        $limiter = $this->limiters[$raw->index];
        return new Decision($raw, $limiter->handle(), $limiter->name);
    }

    /** Consumes, and then sleeps for a bucket's delay. */
    public function consumeInTurn(): Decision
    {
        $decision = Call::decideAll($this);
        if (!$decision->allowed || $decision->delay === 0.0) {
            return $decision;
        }
        $decisions = $decision->raw();
        Call::run('sluicegate_items_delay', $this->array, $this->count, $decisions);
        return $this->decision($decisions[0]);
    }

    public function wait(mixed $timeout): Decision
    {
        $arguments = [$this->array, $this->count, Argument::timeout('the timeout', $timeout)];
        $waiter = Call::open('sluicegate_waiter_new', $arguments, 'sluicegate_waiter_free');
        try {
            $decisions = Library::ffi()->new('sluicegate_decision[1]');
            $decisions[0]->size = FFI::sizeof($decisions);
            Call::finish('sluicegate_waiter_step', $waiter->id, $decisions);
            return $this->decision($decisions[0]);
        } finally {
            $waiter->close();
        }
    }
}
