<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Container\Container;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Middleware\TrustProxies;
use Illuminate\Http\Request;
use Symfony\Component\HttpFoundation\Exception\ConflictingHeadersException;
use Symfony\Component\HttpFoundation\IpUtils;

/**
 * Where a request came from, as a gate takes it.
 *
 * @internal
 */
final class Addresses
{
    /** Reserved addresses, which only a list that takes in all of IPv4 or IPv6 would have. */
    private const STRANGERS = ['192.88.99.254', '3fff::1'];
    /** From a request with such a Host, newer versions trust every proxy unless the application has a setting. */
    private const HOSTING_DOMAINS = '~\.on-(forge|vapor)\.com~i';

    /** @return array{peer: string, forwarded_for: string, forwarded: string} */
    public static function asSent(Request $request): array
    {
        /** @var array<string, list<string|null>> $headers */
        $headers = $request->headers->all();
        return [
            'peer' => (string) $request->server->get('REMOTE_ADDR'),
            'forwarded_for' => implode(',', $headers['x-forwarded-for'] ?? []),
            'forwarded' => implode(',', $headers['forwarded'] ?? []),
        ];
    }

    /** @return array{peer: string, forwarded_for: string, forwarded: string, client?: string} */
    public static function byTrustProxies(Request $request): array
    {
        $sent = self::asSent($request);
        if (!$request->isFromTrustedProxy() || self::isTrustedOnlyForItsHost($request)) {
            return $sent;
        }
        $isTrusted = static fn (string $address): bool => IpUtils::checkIp($address, Request::getTrustedProxies());
        if (array_filter(self::STRANGERS, $isTrusted) !== []) {
            // A proxy passes on the header that it doesn't write.
            $trusted = Request::getTrustedHeaderSet();
            return [
                'peer' => $sent['peer'],
                'forwarded_for' => ($trusted & Request::HEADER_X_FORWARDED_FOR) === 0 ? '' : $sent['forwarded_for'],
                'forwarded' => ($trusted & Request::HEADER_FORWARDED) === 0 ? '' : $sent['forwarded'],
                'client' => '*',
            ];
        }
        try {
            // A request throws this only once, and the application should still get it.
            return $sent + ['client' => (string) (clone $request)->ip()];
        } catch (ConflictingHeadersException) {
            return $sent;
        }
    }

    /** Any client can write a Host, so this asks TrustProxies what it makes of the same peer with another. */
    private static function isTrustedOnlyForItsHost(Request $request): bool
    {
        if (preg_match(self::HOSTING_DOMAINS, (string) $request->headers->get('Host')) !== 1) {
            return false;
        }
        $app = Container::getInstance();
        /** @var Kernel $kernel */
        $kernel = $app->make(Kernel::class);
        /** @var list<string> $names */
        $names = method_exists($kernel, 'getGlobalMiddleware') ? $kernel->getGlobalMiddleware() : [];
        $other = Request::create('/', server: ['REMOTE_ADDR' => $request->server->get('REMOTE_ADDR')]);
        [$proxies, $headers] = [Request::getTrustedProxies(), Request::getTrustedHeaderSet()];
        try {
            foreach ($names as $name) {
                if (is_a($name, TrustProxies::class, true)) {
                    /** @var TrustProxies $middleware */
                    $middleware = $app->make($name);
                    $middleware->handle($other, static fn () => null);
                }
            }
            return !$other->isFromTrustedProxy();
        } finally {
            Request::setTrustedProxies($proxies, $headers);
        }
    }
}
