<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** The only way for a program to close handles that it still has. */
final class Closing
{
    public static function thePackagesStream(): void
    {
        foreach (get_resources('stream') as $stream) {
            if (stream_get_meta_data($stream)['stream_type'] === 'user-space') {
                fclose($stream);
            }
        }
    }
}
