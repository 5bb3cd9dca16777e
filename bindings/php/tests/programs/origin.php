<?php

/** Says which copy of the package a class comes from that isn't preloaded. */

declare(strict_types=1);

require $_GET['autoload'];

echo dirname((new ReflectionClass(Sluicegate\Symfony\Internal\Policy::class))->getFileName(), 4);
