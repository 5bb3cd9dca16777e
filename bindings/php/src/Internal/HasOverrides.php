<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use Sluicegate\Override;
use Sluicegate\SluicegateException;

/**
 * The override methods that both kinds of limiter share. Each has its own setOverride(), as their limits differ.
 *
 * @internal
 */
trait HasOverrides
{
    /**
     * Removes the override of exactly that key, network, prefix or `all`, and says whether there was one.
     *
     * @param string|int|\Stringable|null $key
     * @param bool $all
     * @throws SluicegateException
     */
    public function removeOverride(
        mixed $key = null,
        ?string $network = null,
        ?string $prefix = null,
        mixed $all = false,
    ): bool {
        $target = ['key' => $key, 'network' => $network, 'prefix' => $prefix, 'all' => $all];
        return Overrides::remove($this->handle(), $target);
    }

    /**
     * The overrides of this limiter's name.
     *
     * @return list<Override>
     * @throws SluicegateException
     */
    public function overrides(): array
    {
        return Overrides::of($this->handle());
    }

    /** @internal */
    abstract public function handle(): Handle;
}
