<?php

/**
 * Prints stubs for the type checker, chiefly PHP's FFI classes with the library's functions, constants and fields.
 *
 * PHP has one class for all C data, so CData gets the fields of every struct. `CData<int>` points to integers.
 */

declare(strict_types=1);

$header = (string) file_get_contents(__DIR__ . '/../src/Internal/declarations.h');

$type = static fn (string $c): string => match (true) {
    $c === 'void' => 'void',
    $c === 'const char *' => 'string',
    preg_match('~int\w+_t \*$~', $c) === 1 => '\FFI\CData<int>',
    str_ends_with($c, '*'), str_ends_with($c, '_callback') => '\FFI\CData',
    default => 'int',
};

$members = '';
preg_match_all('~^  (SLUICEGATE_\w+) = ~m', $header, $constants);
foreach ($constants[1] as $name) {
    $members .= "public int \$$name;\n";
}
preg_match_all('~^(?!typedef)(\w[\w *]*?) ?(sluicegate_\w+)\((.*)\);$~m', $header, $functions, PREG_SET_ORDER);
foreach ($functions as [, $result, $name, $list]) {
    $tags = '';
    $parameters = [];
    foreach ($list === 'void' ? [] : explode(', ', $list) as $index => $c) {
        $parameters[] = "\$p$index";
        $tags .= " * @param {$type($c)}" . (str_ends_with($c, '*') ? '|null' : '') . " \$p$index\n";
    }
    $members .= "/**\n$tags * @return {$type($result)}\n */\n";
    $members .= "public function $name(" . implode(', ', $parameters) . ") {}\n";
}

$types = [];
preg_match_all('~^  (\w[\w *]*?) ?(\w+);$~m', $header, $declared, PREG_SET_ORDER);
foreach ($declared as [, $c, $name]) {
    // A name such as `count` is an integer in one struct and a pointer in another. The integer wins.
    $types[$name] = str_ends_with($c, '*') ? $types[$name] ?? '?CData' : 'int';
}
$fields = '';
foreach ($types as $name => $php) {
    $fields .= "public $php \$$name;\n";
}

echo <<<PHP
    <?php
    namespace {
        use FFI\CData;

        final class FFI
        {
            public static function cdef(string \$code, string \$lib): FFI {}
            public static function scope(string \$name): FFI {}
            public static function addr(CData \$ptr): CData {}
            public static function sizeof(CData \$ptr): int {}
            public static function memcpy(CData \$to, CData|string \$from, int \$size): void {}
            public static function string(CData \$ptr, int \$size): string {}
            /** @return (\$type is 'intptr_t[1]'|'int64_t[1]'|'uint32_t[1]' ? CData<int> : CData<CData>) */
            public function new(string \$type): CData {}
            public function cast(string \$type, CData|int \$ptr): CData {}
            $members
        }
    }

    namespace FFI {
        class Exception extends \Error {}

        /**
         * @template T
         * @implements \ArrayAccess<int, T>
         */
        final class CData implements \ArrayAccess
        {
            public int \$cdata;
            $fields
            /** @return T */
            public function offsetGet(mixed \$offset): mixed {}
            public function offsetSet(mixed \$offset, mixed \$value): void {}
            public function offsetExists(mixed \$offset): bool {}
            public function offsetUnset(mixed \$offset): void {}
        }
    }

    namespace {
        /**
         * Mago's own declaration rejects 0.
         *
         * @return bool|array{seconds: int, nanoseconds: int}
         */
        function time_nanosleep(int \$seconds, int \$nanoseconds): array|bool {}
    }

    namespace Symfony\Component\RateLimiter {
        /** Symfony has this from 7.3. Without it, Mago skips every class that implements it. */
        interface RateLimiterFactoryInterface
        {
            public function create(?string \$key = null): LimiterInterface;
        }
    }

    PHP;
