<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Contracts\Foundation\Application;

/**
 * Remembers between requests that something was done, as an empty file. Where that can't be written, it is done again.
 *
 * @internal
 */
final class Marker
{
    private readonly string $path;

    public function __construct(Application $app, #[\SensitiveParameter] string $subject)
    {
        $this->path = $app->storagePath() . '/framework/cache/sluicegate-' . substr(hash('sha256', $subject), 0, 16);
    }

    public function isSet(int $withinSeconds = PHP_INT_MAX): bool
    {
        $time = @filemtime($this->path);
        return $time !== false && time() - $time < $withinSeconds;
    }

    public function set(): void
    {
        // The old one may be another user's.
        @unlink($this->path);
        @touch($this->path);
    }
}
