<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use FFI;
use FFI\CData;
use Sluicegate\ConfigException;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Library;

/**
 * An HTTP client's limits and options.
 *
 * @internal
 */
final class OutboundPolicy
{
    /** @var CData<CData> Points to the one struct. */
    private readonly CData $options;
    /** @var list<CData> What the struct points to. */
    private array $numbers = [];

    /** @param list<Limit> $limits */
    public function __construct(
        private readonly array $limits,
        int $retries,
        mixed $maxPause,
        mixed $timeout,
        mixed $margin,
    ) {
        if (\in_array(true, array_column($limits, 'perRoute'), true)) {
            throw new ConfigException("perRoute is for a server's routes: in a client, give a key instead");
        }
        RequestInfo::check($limits);
        $this->options = $options = Library::ffi()->new('sluicegate_outbound_options[1]');
        $options[0]->size = FFI::sizeof($options);
        $this->set('retries', $retries);
        $this->set('max_pause', Argument::duration('maxPause', $maxPause));
        $this->set('timeout', Argument::timeout('the timeout', $timeout));
        if ($margin !== null) {
            $this->set('margin', Argument::duration('the margin', $margin));
        }
        Call::run('sluicegate_outbound_check', $options);
    }

    /** Gives null if the request has no limit. */
    public function begin(mixed $request, string $host): ?OutboundCall
    {
        $info = new RequestInfo(\count($this->limits));
        $applied = array_values(array_filter($this->limits, fn (Limit $limit): bool => $info->add($limit, $request)));
        if ($applied === []) {
            return null;
        }
        $arguments = [$this->options, $host, \strlen($host), $info->parts, \count($applied)];
        $handle = Call::open('sluicegate_outbound_begin', $arguments, 'sluicegate_waiter_free');
        return new OutboundCall($handle, $info->limiters(), array_map(fn (Limit $it) => $it->settle, $applied));
    }

    private function set(string $field, int $value): void
    {
        $this->numbers[] = $number = Library::ffi()->new('int64_t[1]');
        $number[0] = $value;
        $this->options[0]->$field = Library::ffi()->cast('int64_t *', FFI::addr($number));
    }
}
