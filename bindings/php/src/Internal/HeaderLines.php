<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

/**
 * Reads headers as the library writes them.
 *
 * @internal
 */
final class HeaderLines
{
    /** @return array<string, string> */
    public static function parse(string $lines): array
    {
        $headers = [];
        foreach (array_filter(explode("\r\n", $lines)) as $line) {
            [$name, $value] = explode(': ', $line, 2);
            $headers[$name] = $value;
        }
        return $headers;
    }
}
