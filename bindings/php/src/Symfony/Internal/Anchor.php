<?php

declare(strict_types=1);

namespace Sluicegate\Symfony\Internal;

use Sluicegate\ConfigException;
use Sluicegate\Internal\Argument;

/**
 * Symfony's `anchor_at`, as a rule's `align=` and `from=`.
 *
 * @internal
 */
final class Anchor
{
    private const HOUR = 3600;

    public static function ruleOptions(mixed $anchorAt): string
    {
        $time = self::read($anchorAt);
        // An offset or an abbreviation, such as +02:00 or CEST, has no location. PHP never changes its offset.
        if ($time->getTimezone()->getLocation() !== false) {
            return self::format($time->getTimezone()->getName(), $time);
        }
        // The zones that never change are whole hours from UTC. One of the two nearest shows the anchor on the
        // same date, and so has every window begin at the same instant.
        $offset = $time->getOffset() / self::HOUR;
        foreach ([(int) floor($offset), (int) ceil($offset)] as $hours) {
            $there = $time->setTimezone(new \DateTimeZone(sprintf('%+03d:00', max(-12, min($hours, 14)))));
            if ($there->format('Y-m-d') === $time->format('Y-m-d')) {
                // These names have their signs reversed.
                $west = -intdiv($there->getOffset(), self::HOUR);
                return self::format($west === 0 ? 'UTC' : sprintf('Etc/GMT%+d', $west), $there);
            }
        }
        throw new ConfigException(
            "the option \"anchor_at\" has the offset {$time->format('P')}: write one from -12:00 to +14:00, or a zone",
        );
    }

    private static function read(mixed $anchorAt): \DateTimeImmutable
    {
        if ($anchorAt instanceof \DateTimeInterface) {
            return \DateTimeImmutable::createFromInterface($anchorAt);
        }
        // As in Symfony, a text with no zone is in UTC, whatever PHP's default zone is.
        $time = \is_string($anchorAt) ? date_create_immutable($anchorAt, new \DateTimeZone('UTC')) : false;
        return $time ?: throw Argument::wrong(
            'the option "anchor_at" must be a DateTimeInterface, or a text such as "2030-01-05 00:00 Europe/Berlin"',
            $anchorAt,
        );
    }

    private static function format(string $zone, \DateTimeImmutable $time): string
    {
        return "align=$zone from={$time->format('Y-m-d\TH:i:s')}";
    }
}
