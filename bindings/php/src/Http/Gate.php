<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use FFI;
use Sluicegate\ConfigException;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\HeaderLines;
use Sluicegate\Internal\Library;
use Sluicegate\Limiter;
use Sluicegate\SluicegateException;

/**
 * All that a middleware does with a request, apart from the framework. The options are PlainMiddleware's.
 *
 * @internal
 */
final class Gate
{
    /** @var list<Limit> With the defaults filled in. */
    private readonly array $limits;
    /** Null unless a limit has a use for it. */
    private readonly ?\Closure $route;
    private readonly ?\Closure $counts;
    private readonly Handle $handle;

    /**
     * @param Limit|Limiter|InFlightLimiter|\Closure|array<Limit|Limiter|InFlightLimiter|\Closure> $limits
     * @param string|int|array<string|int>|null $trustedProxies
     * @throws SluicegateException
     */
    public function __construct(
        Limit|Limiter|InFlightLimiter|\Closure|array $limits,
        ?\Closure $key = null,
        mixed $cost = 1,
        mixed $perRoute = false,
        ?\Closure $route = null,
        private readonly ?\Closure $skip = null,
        string|\Closure $count = 'all',
        string|int|array|null $trustedProxies = null,
        string $headers = 'ietf',
        ?string $message = null,
    ) {
        $this->limits = Limit::withDefaults($limits, $key, $cost, $perRoute, null);
        if (array_filter(array_column($this->limits, 'settle')) !== []) {
            throw new ConfigException('settle is for an HTTP client: in a server, call refund() or charge()');
        }
        // Under PHP-FPM every request pays for set-up, and a lone limit has nothing to disagree with.
        if (\count($this->limits) !== 1) {
            RequestInfo::check($this->limits);
        }
        $this->route = \in_array(true, array_column($this->limits, 'perRoute'), true)
            ? $route ?? throw new ConfigException("perRoute needs route: a Closure that gives a request's template")
            : null;

        $this->counts = \is_string($count) ? null : $count;
        $count = \is_string($count) ? $count : 'failed';

        // Under PHP-FPM every request pays for this, so the defaults are left to the library.
        $settings = [
            'trusted_proxies' => $trustedProxies === null ? null : Argument::proxies($trustedProxies),
            'count' => $count === 'all' ? null : Argument::setting('count', $count),
            'headers' => $headers === 'ietf' ? null : Argument::setting('headers', $headers),
            'message' => Argument::setting('the message', $message),
        ];
        $buffers = [];
        $options = Library::ffi()->new('sluicegate_gate_options[1]');
        $options[0]->size = FFI::sizeof($options);
        /** @var string $text */
        foreach (array_filter($settings, \is_string(...)) as $field => $text) {
            $options[0]->$field = Argument::pointer($text, $buffers);
        }
        $this->handle = Call::open('sluicegate_gate_new', [$options], 'sluicegate_gate_free');
    }

    /**
     * Whether an OPTIONS request is a CORS preflight, which passes uncounted.
     *
     * @param array<string|array<string|null>> $headers
     */
    public static function isPreflight(array $headers): bool
    {
        $lines = HeaderLines::format($headers);
        $isPreflight = Library::ffi()->new('uint32_t[1]');
        Call::run('sluicegate_request_is_preflight', $lines, \strlen($lines), $isPreflight);
        return $isPreflight[0] === 1;
    }

    /**
     * Applies the limits, and sleeps for a bucket's delay. Gives null if the request is skipped or has no limit.
     *
     * @param mixed $request What the options' functions get.
     * @param array{peer: string, forwarded_for: string, forwarded: string, client?: string} $addresses
     * @throws SluicegateException
     */
    public function admit(mixed $request, RequestState $state, array $addresses): ?Admission
    {
        if ($this->skip !== null && Argument::flag('what skip gives', ($this->skip)($request))) {
            return null;
        }
        $info = new RequestInfo(\count($this->limits));
        foreach ($this->limits as $limit) {
            $info->add($limit, $request);
        }
        if ($info->limiters() === []) {
            return null;
        }
        $info->describe($addresses + ['route' => $this->template($request)], $state->applied);
        return new Admission($this->handle, $info, $state, $this->counts);
    }

    /** Null is an error, since it is what a router gives that hasn't run yet. */
    private function template(mixed $request): string
    {
        $template = $this->route === null ? '' : ($this->route)($request);
        return \is_string($template) ? $template : throw Argument::wrong(
            "route must give the template, after routing, or '' for a request that matches no route",
            $template,
        );
    }
}
