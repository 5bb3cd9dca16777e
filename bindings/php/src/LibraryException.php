<?php

declare(strict_types=1);

namespace Sluicegate;

/** The native library can't be built or loaded, or has a bug. The message says what to do. */
final class LibraryException extends \RuntimeException implements SluicegateException
{
}
