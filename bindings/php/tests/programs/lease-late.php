<?php

declare(strict_types=1);

$limiter = new Sluicegate\InFlightLimiter('downloads', 1, lease: 3600, store: $argv[1]);
$lease = $limiter->acquire('a');
$report = fn (string $when) => "$when " . json_encode([
    $lease->renew(),
    $limiter->acquire('a')->allowed,
    $limiter->acquire('dropped')->allowed,
    $limiter->acquire('dropped')->allowed,
]) . "\n";

ob_start(fn (string $output) => $output . $report('output'));
register_shutdown_function(fn () => print $report('shutdown'));

// PHP destroys what is in a cycle last, and oldest first: the lease before this.
$service = new class ($report) {
    public object $self;

    public function __construct(private Closure $report)
    {
        $this->self = $this;
    }

    public function __destruct()
    {
        echo ($this->report)('destructor');
    }
};
