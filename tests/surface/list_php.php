<?php

/**
 * Lists the package's classes and functions by reflection, without `Internal` and what is marked `@internal`.
 * What a class inherits from a framework is left out, since it changes with the framework's version.
 */

declare(strict_types=1);

require_once 'Illuminate/autoload.php';
require_once 'Psr/Http/Client/autoload.php';
require_once 'Psr/Http/Message/autoload.php';
require_once 'Symfony/Component/RateLimiter/autoload.php';

$isInternal = static fn (Reflector $item): bool => str_contains((string) $item->getDocComment(), '@internal');
$modifiers = static fn (Reflector $item): string => implode(' ', Reflection::getModifierNames(
    // PHP 8.4 adds `protected(set)` to every readonly property.
    $item->getModifiers() & 0xff,
));
$literal = static fn (mixed $value): string => json_encode($value, JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES);

// Many are declared as `mixed`, so that the package checks them itself, and have their real type in the comment.
$typeOf = static function (ReflectionParameter $each): string {
    $comment = preg_replace('~\s+(\*\s+)*~', ' ', (string) $each->getDeclaringFunction()->getDocComment());
    $isDocumented = preg_match("~@param ([^@$]+?) \\$$each->name\\b~", $comment, $documented);
    $saysMore = $isDocumented && preg_match("~^mixed|['(<{]~", $each->getType() . $documented[1]);
    return $each->getType() . ($saysMore ? " /* $documented[1] */" : '');
};

$signature = static function (ReflectionFunctionAbstract $function) use ($literal, $typeOf): string {
    $parameters = array_map(static fn (ReflectionParameter $each): string => ltrim(sprintf(
        '%s %s%s$%s%s',
        $typeOf($each),
        $each->isPassedByReference() ? '&' : '',
        $each->isVariadic() ? '...' : '',
        $each->name,
        $each->isDefaultValueAvailable() ? ' = ' . $literal($each->getDefaultValue()) : '',
    )), $function->getParameters());
    $result = $function->hasReturnType() ? ": {$function->getReturnType()}" : '';
    return "$function->name(" . implode(', ', $parameters) . ")$result";
};

$describe = static function (ReflectionClass $class) use ($isInternal, $modifiers, $literal, $signature): Generator {
    $kind = $class->isEnum() ? 'enum' : ($class->isInterface() ? 'interface' : 'class');
    $parent = $class->getParentClass();
    yield ': ' . ltrim("{$modifiers($class)} $kind") . ($parent ? " extends $parent->name" : '');

    $inherited = $parent ? $parent->getInterfaceNames() : [];
    foreach ($class->getInterfaces() as $interface) {
        if ($isInternal($interface)) {
            array_push($inherited, $interface->name, ...$interface->getInterfaceNames());
        }
    }
    foreach (array_diff($class->getInterfaceNames(), $inherited) as $interface) {
        yield ": implements $interface";
    }

    foreach ([...$class->getReflectionConstants(), ...$class->getProperties(), ...$class->getMethods()] as $member) {
        $isReachable = $member->isPublic() || ($member->isProtected() && !$class->isFinal());
        if ($isReachable && str_starts_with($member->class, 'Sluicegate\\') && !$isInternal($member)) {
            yield '::' . match (true) {
                $member instanceof ReflectionMethod => $signature($member),
                $member instanceof ReflectionProperty => "\$$member->name: {$member->getType()}",
                default => "$member->name = {$literal($member->getValue())}",
            } . " [{$modifiers($member)}]";
        }
    }
};

$source = realpath(__DIR__ . '/../../bindings/php/src');
foreach (new RecursiveIteratorIterator(new RecursiveDirectoryIterator($source)) as $path => $file) {
    if (preg_match('~^((?:/(?!Internal/)[A-Z]\w*)+)\.php$~', substr($path, strlen($source)), $name)) {
        $class = new ReflectionClass('Sluicegate' . strtr($name[1], '/', '\\'));
        foreach ($isInternal($class) ? [] : $describe($class) as $line) {
            // PHP 8.5 gives a class's name for `self`.
            echo $class->name, preg_replace('~\bself\b~', addslashes($class->name), $line), "\n";
        }
    }
}
foreach (preg_grep('~^sluicegate\\\\~', get_defined_functions()['user']) as $name) {
    echo $signature(new ReflectionFunction($name)), "\n";
}
