<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Container\Container;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Http\Request;
use Sluicegate\Internal\Key;

/**
 * What the overrides of a `throttle` limit are looked up by: its key as the application gave it, not Laravel's hash.
 *
 * @internal
 */
final class OverrideKey
{
    /** No client's key. Only an override for all keys, or for the whole stored key, then applies. */
    public const NOBODY = "\0";
    /** All that the library could read as an address or a network. */
    private const ADDRESS = '~^(\d+(\.\d+){3}|(?=.*::|(.*?:){6})[\da-f:.]+)(/\d+)?$~iD';
    /** Fortify's limiters. An override that is meant for an API must not give anyone more guesses at a password. */
    private const LOGINS = ['login', 'two-factor'];

    /** Whether a named limiter keeps to its own limits, whatever overrides there are. */
    public static function isIgnoredBy(string $limiter): bool
    {
        /** @var Config $config */
        $config = Container::getInstance()->make('config');
        /** @var list<string>|string $names */
        $names = $config->get('sluicegate.ignore_overrides') ?? self::LOGINS;
        return \in_array($limiter, (array) $names, true);
    }

    /** For `throttle:60,1`. */
    public static function ofClient(Request $request): string
    {
        $user = $request->user();
        $isKnown = \is_object($user) && method_exists($user, 'getAuthIdentifier');
        return self::checked((string) ($isKnown ? $user->getAuthIdentifier() : $request->ip()), $request);
    }

    /**
     * For a named limiter.
     *
     * @param array<Limit> $limits
     * @return array<string> With the same array keys.
     */
    public static function ofLimits(array $limits, Request $request): array
    {
        // Newer versions add each limit's numbers to a key that several have. A lone key with such an end keeps it.
        $stems = array_map(self::withoutNumbers(...), $limits);
        $keys = [];
        foreach ($limits as $position => $limit) {
            $isShared = \count(array_keys($stems, $stems[$position], true)) > 1;
            $keys[$position] = self::checked(($isShared ? $stems[$position] : null) ?? (string) $limit->key, $request);
        }
        return $keys;
    }

    /**
     * The key from which Laravel's fallbackKey() would have made this limit's, if there is one.
     *
     * @param Limit $limit
     */
    private static function withoutNumbers(object $limit): ?string
    {
        if (!method_exists($limit, 'fallbackKey')) {
            return null;
        }
        $numbers = ':' . (string) (clone $limit)->by('')->fallbackKey();
        $key = (string) $limit->key;
        return str_ends_with(":$key", $numbers) ? substr($key, 0, -\strlen($numbers)) : null;
    }

    /** A key may be a client's input, such as a login name. It must not pass for an address that isn't the client's. */
    private static function checked(string $key, Request $request): string
    {
        $key = Key::fit($key);
        return $key === '' || preg_match(self::ADDRESS, $key) !== 0 && $key !== $request->ip() ? self::NOBODY : $key;
    }
}
