<?php

declare(strict_types=1);

namespace Sluicegate;

/** Any of this package's exceptions. A refusal is not one: it is a Decision. */
interface SluicegateException extends \Throwable
{
}
