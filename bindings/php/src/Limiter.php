<?php

declare(strict_types=1);

namespace Sluicegate;

use FFI;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\Items;
use Sluicegate\Internal\Library;

/**
 * Applies rules to keys. Limiters of one name on one store count together, in any process and language.
 *
 * A key is a string of any bytes, or an int, which means its decimal text. Durations are seconds.
 *
 * @phpstan-import-type RuleFields from Rule
 * @phpstan-import-type UsageFields from Usage
 */
final class Limiter
{
    /** The store that keeps the counts. */
    public readonly Store $store;

    /** Whether it counts as usual but allows every call. */
    public readonly bool $shadow;

    private readonly Handle $handle;

    /**
     * @param string $name From 1 to 128 printable ASCII characters.
     * @param string $rules Such as "100/minute" or "10/s burst=50; 1000/day".
     * @param Store|string|null $store A store or its URL; by default the one in SLUICEGATE_STORE, or else `shared://`.
     * @param bool $shadow Whether to count as usual but allow every call.
     * @param 'local'|'allow'|'deny'|'raise'|null $onError What decides when the store fails; by default its own policy.
     * @throws SluicegateException
     */
    public function __construct(
        public readonly string $name,
        string $rules,
        #[\SensitiveParameter] Store|string|null $store = null,
        mixed $shadow = false,
        ?string $onError = null,
    ) {
        Argument::setting('the name', $name);
        Argument::setting('the rules', $rules);
        Argument::setting('onError', $onError);
        $this->shadow = Argument::flag('shadow', $shadow);
        $this->store = $store instanceof Store ? $store : new Store($store);

        // A signal handler that interrupted this class's loading, and made a call, would not find it.
        class_exists(Decision::class);

        $options = null;
        $buffers = [];
        if ($shadow || $onError !== null) {
            $options = Library::ffi()->new('sluicegate_limiter_options[1]');
            $options[0]->size = FFI::sizeof($options);
            $options[0]->shadow = (int) $shadow;
            $options[0]->on_error = $onError === null ? null : Argument::pointer($onError, $buffers);
        }
        $arguments = [$name, $rules, $this->store->handle()->id, $options];
        $this->handle = Call::open('sluicegate_limiter_new', $arguments, 'sluicegate_limiter_free');
    }

    /**
     * The rules, in order; none for `unlimited`.
     *
     * @return list<Rule>
     */
    public function rules(): array
    {
        /** @var list<RuleFields> $rules */
        $rules = Call::json('sluicegate_limiter_rules', $this->handle->id);
        return array_map(static fn (array $rule): Rule => new Rule($rule), $rules);
    }

    /**
     * Takes the cost from every rule if it fits them all, else from none.
     *
     * @param string|int|\Stringable $key
     * @param int $cost
     * @throws SluicegateException
     */
    public function consume(mixed $key, mixed $cost = 1): Decision
    {
        return Call::decide('sluicegate_limiter_consume', $this->handle, $key, $cost, null);
    }

    /**
     * Says whether consume() would be allowed, and changes nothing.
     *
     * @param string|int|\Stringable $key
     * @param int $cost
     * @throws SluicegateException
     */
    public function peek(mixed $key, mixed $cost = 1): Decision
    {
        return Call::decide('sluicegate_limiter_peek', $this->handle, $key, $cost, null);
    }

    /**
     * Like consume(), but a bucket admits the call if its `delay` is at most `$maxWait`. Serving the
     * delay is left to the caller. Never starts a block.
     *
     * @param string|int|\Stringable $key
     * @param int $cost
     * @param float|null $maxWait Seconds; null or INF for any delay.
     * @throws SluicegateException
     */
    public function reserve(mixed $key, mixed $cost = 1, mixed $maxWait = null): Decision
    {
        $microseconds = Argument::timeout('maxWait', $maxWait);
        return Call::decide('sluicegate_limiter_reserve', $this->handle, $key, $cost, $microseconds);
    }

    /**
     * Sleeps until the call may go ahead, or refuses as soon as it is clear that the timeout is not
     * enough. If a signal handler throws or exits meanwhile, the cost is refunded.
     *
     * @param string|int|\Stringable $key
     * @param int $cost
     * @param float|null $timeout Seconds; null or INF for as long as it takes.
     * @throws SluicegateException
     */
    public function wait(mixed $key, mixed $cost = 1, mixed $timeout = null): Decision
    {
        return (new Items([[$this, $key, $cost]]))->wait($timeout);
    }

    /**
     * Takes the cost whether or not it fits, for work that is already done.
     *
     * @param string|int|\Stringable $key
     * @param int $cost
     * @throws SluicegateException
     */
    public function charge(mixed $key, mixed $cost = 1): Decision
    {
        return Call::decide('sluicegate_limiter_charge', $this->handle, $key, $cost, null);
    }

    /**
     * Gives back cost, if it still counts.
     *
     * @param string|int|\Stringable $key
     * @param int $cost
     * @param int|null $at The `at` of the decision that took it. Without one it comes off the newest usage.
     * @throws SluicegateException
     */
    public function refund(mixed $key, mixed $cost = 1, mixed $at = null): void
    {
        $time = null;
        if ($at !== null) {
            $time = Library::ffi()->new('int64_t[1]');
            $time[0] = Argument::time('at', $at);
        }
        Call::run('sluicegate_limiter_refund', ...$this->record($key), ...[Argument::cost($cost), $time]);
    }

    /**
     * Refuses the key from now on, for a time.
     *
     * @param string|int|\Stringable $key
     * @param float $duration Seconds; 0 lifts a block.
     * @throws SluicegateException
     */
    public function block(mixed $key, mixed $duration): void
    {
        Call::run('sluicegate_limiter_block', ...$this->record($key), ...[Argument::duration('a block', $duration)]);
    }

    /**
     * Forgets the key's usage and its block.
     *
     * @param string|int|\Stringable $key
     * @throws SluicegateException
     */
    public function reset(mixed $key): void
    {
        Call::run('sluicegate_limiter_reset', ...$this->record($key));
    }

    /**
     * How much of each rule the key has used.
     *
     * @param string|int|\Stringable $key
     * @return list<Usage>
     * @throws SluicegateException
     */
    public function usage(mixed $key): array
    {
        /** @var list<UsageFields> $usages */
        $usages = Call::json('sluicegate_limiter_usage', ...$this->record($key));
        return array_map(static fn (array $usage): Usage => new Usage($usage), $usages);
    }

    /**
     * The live keys of this limiter's name, or only the blocked ones, in no particular order. Memcached
     * can't list them.
     *
     * @return \Iterator<int, string>
     * @throws SluicegateException
     */
    public function keys(bool $blocked = false): \Iterator
    {
        $listing = Call::open('sluicegate_limiter_keys', [$this->handle->id, (int) $blocked], 'sluicegate_keys_free');
        while (($key = Call::text('sluicegate_keys_next', $listing->id)) !== null) {
            yield $key;
        }
    }

    /** @internal */
    public function handle(): Handle
    {
        return $this->handle;
    }

    /**
     * The arguments by which the library finds a key's record.
     *
     * @return array{int|string, string, int}
     */
    private function record(mixed $key): array
    {
        $key = Argument::key($key);
        return [$this->handle->id, $key, \strlen($key)];
    }
}
