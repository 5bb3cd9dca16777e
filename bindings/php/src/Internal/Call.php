<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI;
use FFI\CData;
use Sluicegate\ConfigException;
use Sluicegate\Decision;
use Sluicegate\LibraryException;
use Sluicegate\SluicegateException;
use Sluicegate\StoreException;

/**
 * The one path into the library: it supplies a function's outputs, logs what it had to say, and turns a
 * failure into an exception.
 *
 * A signal handler or a destructor may make a call between a function's return and the reading of
 * its outputs. So each call has its own, and leaves them for the next one when it has read them.
 * A time limit or a handler's exception may end the call there instead, so its outputs have an owner throughout.
 *
 * @internal
 */
final class Call
{
    private static ?self $spare = null;

    private readonly FFI $ffi;
    /** @var CData<CData> This and the next two each point to room for one output. */
    private readonly CData $decisions;
    /** @var CData<int> */
    private readonly CData $result;
    /** @var CData<int> */
    private readonly CData $error;
    /** What $decisions points to. */
    private readonly CData $decision;
    /** @var CData<int> Points to the number of log lines that are waiting. */
    private readonly CData $lines;
    /** What frees the handle in $result, while nothing else owns that. */
    private string|\Closure|null $free = null;
    private readonly Handle $leftovers;

    private function __construct()
    {
        $this->ffi = $ffi = Library::ffi();
        $this->decisions = $ffi->new('sluicegate_decision[1]');
        $this->result = $result = $ffi->new('intptr_t[1]');
        $this->error = $error = $ffi->new('intptr_t[1]');
        $this->decision = $this->decisions[0];
        $this->decision->size = FFI::sizeof($this->decision);
        $this->lines = Log::waiting();
        $free = &$this->free;
        $this->leftovers = Handle::ofOurOwn(static function () use ($ffi, $result, $error, &$free): void {
            $ffi->sluicegate_text_free($error[0]);
            if ($free !== null) {
                (new Handle($result[0], $free))->close();
            }
        });
    }

    /** Decides on one key. This is every request's path, so it spells out what the others share. */
    public static function decide(
        string $function,
        Handle $limiter,
        string $name,
        mixed $key,
        mixed $cost,
        ?int $maxWait,
    ): Decision {
        $key = \is_string($key) ? $key : Argument::key($key);
        $cost = \is_int($cost) ? $cost : Argument::cost($cost);
        $call = self::$spare;
        self::$spare = null;
        $call ??= new self();
        /** @var int $status */
        $status = $maxWait === null
            ? $call->ffi->$function($limiter->id, $key, \strlen($key), $cost, $call->decisions, $call->error)
            : $call->ffi->$function($limiter->id, $key, \strlen($key), $cost, $maxWait, $call->decisions, $call->error);
        if ($call->lines[0] !== 0) {
            Log::flush();
        }
        if ($status !== 0) {
            throw $call->failure($status);
        }
        $decision = new Decision($call->decision, $limiter, $name);
        self::$spare = $call;
        return $decision;
    }

    /** Decides on several. */
    public static function decideAll(Items $items): Decision
    {
        $call = self::take();
        $call->invoke('sluicegate_items_consume', [$items->array, $items->count, $call->decisions]);
        $decision = $items->decision($call->decision);
        self::$spare = $call;
        return $decision;
    }

    /**
     * Steps a wait to its end, which fills in `$output`.
     *
     * It sleeps in PHP and not in the library, so that a signal handler can run, and cancel by throwing.
     */
    public static function finish(string $function, int|string $wait, CData $output): void
    {
        while (true) {
            $call = self::take();
            $call->invoke($function, [$wait, $call->result, $output]);
            $sleep = $call->result[0];
            self::$spare = $call;
            if ($sleep === 0) {
                return;
            }
            time_nanosleep(intdiv($sleep, 1_000_000), $sleep % 1_000_000 * 1000);
        }
    }

    /** Calls a function that has no output. */
    public static function run(string $function, mixed ...$arguments): void
    {
        $call = self::take();
        $call->invoke($function, $arguments);
        self::$spare = $call;
    }

    /**
     * Calls a function that gives a handle.
     *
     * @param array<mixed> $arguments
     * @param string|\Closure(int): void $free As a Handle takes it.
     */
    public static function open(
        string $function,
        #[\SensitiveParameter] array $arguments,
        string|\Closure $free,
    ): Handle {
        $call = self::take();
        $handle = new Handle($call->obtain($function, $arguments, $free), $free);
        $call->free = null;
        self::$spare = $call;
        return $handle;
    }

    /**
     * Calls a function that gives a text. Only a listing gives null, at its end.
     *
     * @return ($function is 'sluicegate_keys_next' ? string|null : string)
     */
    public static function text(string $function, mixed ...$arguments): ?string
    {
        $call = self::take();
        $id = $call->obtain($function, $arguments, 'sluicegate_text_free');
        $text = $id === 0 ? null : self::read($id);
        $call->free = null;
        self::$spare = $call;
        return $text;
    }

    /** Calls a function that gives JSON. */
    public static function json(string $function, mixed ...$arguments): mixed
    {
        return json_decode((string) self::text($function, ...$arguments), true, flags: JSON_THROW_ON_ERROR);
    }

    /** Copies a text, and frees it. */
    public static function read(int $text): string
    {
        $ffi = Library::ffi();
        try {
            return FFI::string($ffi->sluicegate_text_data($text), $ffi->sluicegate_text_length($text));
        } finally {
            $ffi->sluicegate_text_free($text);
        }
    }

    private static function take(): self
    {
        $call = self::$spare;
        self::$spare = null;
        return $call ?? new self();
    }

    /** @param array<mixed> $arguments */
    private function obtain(string $function, #[\SensitiveParameter] array $arguments, string|\Closure $free): int
    {
        // A failure would leave the last call's result there.
        $arguments[] = $result = $this->result;
        $result[0] = 0;
        $this->free = $free;
        $this->invoke($function, $arguments);
        return $result[0];
    }

    /** @param array<mixed> $arguments */
    private function invoke(string $function, #[\SensitiveParameter] array $arguments): void
    {
        $arguments[] = $this->error;
        /** @var int $status */
        $status = $this->ffi->$function(...$arguments);
        if ($this->lines[0] !== 0) {
            Log::flush();
        }
        if ($status !== 0) {
            throw $this->failure($status);
        }
    }

    private function failure(int $status): SluicegateException
    {
        $message = self::read($this->error[0]);
        return match ($status) {
            $this->ffi->SLUICEGATE_CONFIG_ERROR, $this->ffi->SLUICEGATE_HANDLE_ERROR => new ConfigException($message),
            $this->ffi->SLUICEGATE_STORE_ERROR => new StoreException($message),
            default => new LibraryException($message),
        };
    }
}
