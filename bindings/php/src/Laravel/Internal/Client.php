<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Closure;
use Illuminate\Auth\AuthManager;
use Illuminate\Container\Container;
use Illuminate\Http\Request;
use Symfony\Component\HttpFoundation\Exception\ConflictingHeadersException;

/**
 * Who sent a request, for the aliases by which the command finds a client's hashed keys.
 *
 * An alias has nothing from a key but the client's id or address, since the rest may be a token or an e-mail address.
 *
 * @internal
 */
final class Client
{
    /** The library keeps this many bytes of an alias. */
    private const MAX_ALIAS = 128;

    private mixed $user = null;

    public function __construct(private readonly Request $request)
    {
    }

    /** Such as `api|42`. The command goes by the end, so that is what is kept of a long one. */
    public static function alias(string $limiter, string $client): string
    {
        return substr("$limiter|$client", -self::MAX_ALIAS);
    }

    /**
     * Calls a named limiter, and notes the user that it asks for. To ask for one here could add a database query to
     * each request of a flood.
     */
    public function ask(Closure $limiter): mixed
    {
        $resolver = $this->request->getUserResolver();
        $this->request->setUserResolver($noting = function (mixed ...$guard) use ($resolver): mixed {
            $user = $resolver(...$guard);
            $this->user ??= $user;
            return $user;
        });
        try {
            return $limiter($this->request);
        } finally {
            // The limiter may have set a resolver of its own.
            if ($this->request->getUserResolver() === $noting) {
                $this->request->setUserResolver($resolver);
            }
        }
    }

    /** Null unless the key is the client's id or address, or has one as a part. Of the two, the id comes first. */
    public function aliasOf(string $limiter, string $key): ?string
    {
        [$id, $address] = [$this->id(), $this->address()];
        // User 1 is no part of the address ::1.
        return match (true) {
            self::hasPart(str_replace($address, '|', $key), $id) => self::alias($limiter, $id),
            self::hasPart($key, $address) => self::alias($limiter, $address),
            default => null,
        };
    }

    /** A part ends at any punctuation but a dot between digits. */
    private static function hasPart(string $key, string $part): bool
    {
        $pattern = '~(?<![[:alnum:]]|\d\.)' . preg_quote($part, '~') . '(?![[:alnum:]]|\.\d)~';
        return $part !== '' && str_contains($key, $part) && preg_match($pattern, $key) === 1;
    }

    private function id(): string
    {
        $user = $this->user ?? self::authenticatedUser();
        $id = \is_object($user) && method_exists($user, 'getAuthIdentifier') ? $user->getAuthIdentifier() : null;
        return \is_scalar($id) || $id instanceof \Stringable ? (string) $id : '';
    }

    /** The user that the default guard has found already, as after `Auth::id()`. */
    private static function authenticatedUser(): mixed
    {
        $app = Container::getInstance();
        $auth = $app->resolved('auth') ? $app->make('auth') : null;
        $guard = $auth instanceof AuthManager && $auth->hasResolvedGuards() ? $auth->guard() : null;
        $hasUser = $guard !== null && method_exists($guard, 'hasUser') && $guard->hasUser() === true;
        return $hasUser ? $guard?->user() : null;
    }

    private function address(): string
    {
        try {
            // A request throws this only once, and the application should still get it.
            return (string) (clone $this->request)->ip();
        } catch (ConflictingHeadersException) {
            return '';
        }
    }
}
