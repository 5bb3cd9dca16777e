<?php

declare(strict_types=1);

namespace Sluicegate;

use FFI;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\HasOverrides;
use Sluicegate\Internal\Items;
use Sluicegate\Internal\Library;
use Sluicegate\Internal\Overrides;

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
    use HasOverrides;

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
     * A limiter for an adapter whose stored keys are not the application's own.
     *
     * @internal
     * @param string|null $overrideKey What overrides are looked up by. With null, none applies.
     * @param string|null $alias What the command shows beside the keys that it counts.
     * @throws SluicegateException
     */
    public static function withOverrideKey(
        string $name,
        string $rules,
        Store $store,
        ?string $overrideKey,
        ?string $alias,
    ): self {
        $buffers = [];
        $options = Library::ffi()->new('sluicegate_limiter_options[1]');
        $options[0]->size = FFI::sizeof($options);
        $options[0]->ignores_overrides = (int) ($overrideKey === null);
        $options[0]->override_key = $overrideKey === null ? null : Argument::pointer($overrideKey, $buffers);
        $options[0]->override_key_length = \strlen($overrideKey ?? '');
        $options[0]->alias = $alias === null ? null : Argument::pointer($alias, $buffers);
        $arguments = [Argument::setting('the name', $name), $rules, $store->handle()->id, $options];

        // This keeps the options out of the public constructor.
        $limiter = (new \ReflectionClass(self::class))->newInstanceWithoutConstructor();
        $limiter->name = $name;
        $limiter->store = $store;
        $limiter->shadow = false;
        $limiter->handle = Call::open('sluicegate_limiter_new', $arguments, 'sluicegate_limiter_free');
        return $limiter;
    }

    /**
     * Its own rules, in order; none for `unlimited`. An override may give a key others.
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
        return Call::decide('sluicegate_limiter_consume', $this->handle, $this->name, $key, $cost, null);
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
        return Call::decide('sluicegate_limiter_peek', $this->handle, $this->name, $key, $cost, null);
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
        return Call::decide('sluicegate_limiter_reserve', $this->handle, $this->name, $key, $cost, $microseconds);
    }

    /**
     * Sleeps until the call may go ahead, or refuses as soon as it is clear that the timeout is not
     * enough. If a signal handler throws or exits meanwhile, the cost is refunded.
     *
     * That needs `pcntl_async_signals(true)`. A handler runs only after a call to the server has returned, so if that
     * call ended the wait, the cost stays taken. Throw from a handler only to end a wait: PHP 8.2 can crash if a
     * handler throws in the middle of other code.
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
        return Call::decide('sluicegate_limiter_charge', $this->handle, $this->name, $key, $cost, null);
    }

    /**
     * Begins work that counts only if it fails, such as a login. Keep the attempt in a variable until you know how it
     * went: collecting it is a failure.
     *
     * @param string|int|\Stringable $key
     * @throws SluicegateException
     */
    public function attempt(mixed $key): Attempt
    {
        return new Attempt(new Items([[$this, $key]]));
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
     * Forgets the key's usage and its block. An override stays.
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

    /**
     * Gives some keys another limit, in every process. Name exactly one of `key`, `network`, `prefix` and `all`.
     *
     * @param string $limit Rule text, which replaces all of the rules, or "unlimited".
     * @param string|int|\Stringable|null $key
     * @param string|null $network Such as "10.0.0.0/8", for the keys that are addresses in it.
     * @param string|null $prefix For the keys that begin with it.
     * @param bool $all For every key that has no other override.
     * @param float|null $duration Seconds; null for until it is removed.
     * @param string|null $note Why, for whoever lists the overrides.
     * @throws SluicegateException
     */
    public function setOverride(
        string $limit,
        mixed $key = null,
        ?string $network = null,
        ?string $prefix = null,
        mixed $all = false,
        mixed $duration = null,
        ?string $note = null,
    ): void {
        $target = ['key' => $key, 'network' => $network, 'prefix' => $prefix, 'all' => $all];
        Overrides::set($this->handle, $target, $limit, $duration, $note);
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
