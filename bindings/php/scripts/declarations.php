<?php

/**
 * Prints include/sluicegate.h in the plain form that PHP's FFI reads, which has no preprocessor.
 *
 * A request without `ffi.preload` parses the result, so comments and parameters' names are left out.
 * Handles are declared as integers of a pointer's size: PHP then needs no object to hold one.
 */

declare(strict_types=1);

$header = (string) file_get_contents(__DIR__ . '/../../../include/sluicegate.h');
$header = (string) preg_replace(['~/\*.*?\*/~s', '~//.*~', '~^#ifdef __cplusplus$.*?^#endif~ms'], '', $header);

preg_match_all('~^#define (\w+) (\d+)$~m', $header, $constants, PREG_SET_ORDER);
preg_match_all('~^typedef struct (\w+) \1;$~m', $header, $opaqueTypes);
$handle = implode('|', $opaqueTypes[1]);

$edits = [
    '~^#.*~m' => '',
    "~^typedef struct ($handle) \\1;$~m" => '',
    "~(const )?struct ($handle) ?\\*~" => 'intptr_t ',
    '~struct (\w+ \*)~' => '$1',
    // FFI would turn a `const char *` into a string that ends at the first NUL, and a key may hold one.
    '~const (char \*sluicegate_text_data)~' => '$1',
    '~,\s+~' => ', ',
    '~\n\s*\n~' => "\n",
];
$header = (string) preg_replace(array_keys($edits), $edits, $header);

// Only in plain prototypes. In a function pointer, the word before a `)` may be its own name, or a type.
$header = (string) preg_replace_callback(
    '~^(?!typedef)\w[\w *]*\([^()]*\);$~m',
    static fn (array $prototype): string => (string) preg_replace('~( +|(?<=\*))\w+(?=[,)])~', '', $prototype[0]),
    $header,
);

echo "// Made from include/sluicegate.h: run `make declarations-php` after changing that.\n";
echo "enum {\n";
foreach ($constants as [, $name, $value]) {
    echo "  $name = $value,\n";
}
echo "};\n";
echo trim($header), "\n";
