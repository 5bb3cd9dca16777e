<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** A program that has run to its end. */
final class Process
{
    private function __construct(public readonly int $status, public readonly string $output)
    {
    }

    public static function run(array $command, array $environment = [], ?string $folder = null): self
    {
        $streams = [['file', '/dev/null', 'r'], ['pipe', 'w'], ['redirect', 1]];
        $process = proc_open(['timeout', '600', ...$command], $streams, $pipes, $folder, $environment + getenv());
        $output = stream_get_contents($pipes[1]);
        return new self(proc_close($process), $output);
    }

    /** Runs one of tests/programs. */
    public static function program(string $name, string ...$arguments): self
    {
        return self::run([__DIR__ . '/../../run', __DIR__ . "/../programs/$name.php", ...$arguments]);
    }
}
