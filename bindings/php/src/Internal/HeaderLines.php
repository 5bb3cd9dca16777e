<?php

declare(strict_types=1);

namespace Sluicegate\Internal;

/**
 * Headers as the library reads and writes them.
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

    /** @param array<string|array<string|null>> $headers The value or values of each name. */
    public static function format(array $headers): string
    {
        $lines = '';
        foreach ($headers as $name => $values) {
            $lines .= "$name: " . implode(', ', (array) $values) . "\n";
        }
        return $lines;
    }
}
