<?php

declare(strict_types=1);

$limiter = new Sluicegate\Limiter('api', '9/hour', 'memory://');
$report = fn (string $when) => "$when {$limiter->consume('a')->reason}\n";

ob_start(fn (string $output) => $output . $report('output'));
register_shutdown_function(fn () => print $report('shutdown'));

// PHP destroys what is in a cycle last, and oldest first: the limiter before this.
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
