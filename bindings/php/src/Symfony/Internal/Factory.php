<?php

declare(strict_types=1);

namespace Sluicegate\Symfony\Internal;

use Symfony\Component\RateLimiter\RateLimiterFactoryInterface;

// phpcs:disable PSR1.Classes.ClassDeclaration.MultipleClasses -- Only one of the two is declared.
if (interface_exists(RateLimiterFactoryInterface::class)) {
    /** @internal */
    interface Factory extends RateLimiterFactoryInterface
    {
    }
} else {
    /** @internal Symfony has no interface for factories before 7.3. */
    interface Factory
    {
    }
}
