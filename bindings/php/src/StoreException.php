<?php

declare(strict_types=1);

namespace Sluicegate;

/** The store failed. */
final class StoreException extends \RuntimeException implements SluicegateException
{
}
