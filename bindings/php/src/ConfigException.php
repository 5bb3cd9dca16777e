<?php

declare(strict_types=1);

namespace Sluicegate;

/** A rule, a URL or an argument is wrong. Nothing was counted. */
final class ConfigException extends \InvalidArgumentException implements SluicegateException
{
}
