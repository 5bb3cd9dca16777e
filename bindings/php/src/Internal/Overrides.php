<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

use FFI;
use FFI\CData;
use Sluicegate\ConfigException;
use Sluicegate\Override;

/**
 * The overrides of a limiter of either kind.
 *
 * @internal
 * @phpstan-import-type OverrideFields from Override
 * @phpstan-type Target array{key: mixed, network: string|null, prefix: string|null, all: mixed}
 */
final class Overrides
{
    /** @param Target $target */
    public static function set(Handle $limiter, array $target, string $limit, mixed $duration, ?string $note): void
    {
        $buffers = [];
        $settings = self::settings($target, $buffers);
        $setting = $settings[0];
        $setting->limit = Argument::pointer(Argument::setting('the limit', $limit), $buffers);
        $setting->duration = $duration === null ? null : Argument::durationPointer('the duration', $duration, $buffers);
        $setting->note = Argument::pointer(Argument::setting('the note', $note ?? ''), $buffers);
        Call::run('sluicegate_override_set', self::pointer($limiter), $settings);
    }

    /** @param Target $target */
    public static function remove(Handle $limiter, array $target): bool
    {
        $buffers = [];
        $found = Library::ffi()->new('uint32_t[1]');
        Call::run('sluicegate_override_remove', self::pointer($limiter), self::settings($target, $buffers), $found);
        return $found[0] === 1;
    }

    /** @return list<Override> */
    public static function of(Handle $limiter): array
    {
        /** @var list<OverrideFields> $overrides */
        $overrides = Call::json('sluicegate_override_list', self::pointer($limiter));
        return array_map(static fn (array $override): Override => new Override($override), $overrides);
    }

    /**
     * Points to a `sluicegate_override` that has its kind and pattern.
     *
     * @param Target $target
     * @param list<CData> $buffers Gains what it points to.
     * @return CData<CData>
     */
    private static function settings(array $target, array &$buffers): CData
    {
        $target['all'] = Argument::flag('all', $target['all']) ? '' : null;
        $given = array_filter($target, static fn (mixed $pattern): bool => $pattern !== null);
        if (\count($given) !== 1) {
            throw new ConfigException(
                'an override needs exactly one of key, network, prefix or all: true, and got '
                . ($given === [] ? 'none' : implode(' and ', array_keys($given))),
            );
        }
        $pattern = Argument::keyToCopy(current($given));
        $settings = Library::ffi()->new('sluicegate_override[1]');
        $settings[0]->size = FFI::sizeof($settings);
        $settings[0]->kind = Argument::pointer((string) key($given), $buffers);
        $settings[0]->pattern = Argument::pointer($pattern, $buffers);
        $settings[0]->pattern_length = \strlen($pattern);
        return $settings;
    }

    private static function pointer(Handle $limiter): CData
    {
        return Library::ffi()->cast('void *', (int) $limiter->id);
    }
}
