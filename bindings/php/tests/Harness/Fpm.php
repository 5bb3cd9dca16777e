<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** A PHP-FPM on a temporary socket. As in production, a master that is root has workers that aren't. */
final class Fpm
{
    private const READY = 'ready to handle connections';

    private $process;
    private readonly string $folder;

    public function __construct(array $ini, array $environment = [], int $workers = 1)
    {
        $this->folder = $folder = Scratch::folder();
        // Only the debug level says how a worker left in a reload.
        $config = "[global]\nerror_log=$folder/log\nlog_level=debug\nprocess_control_timeout=20\n"
            . "[test]\nlisten=$folder/socket\npm=static\n"
            . "pm.max_children=$workers\ncatch_workers_output=yes\n" . (posix_geteuid() === 0 ? "user=nobody\n" : '');
        foreach ($environment + ['SLUICEGATE_STORE' => Stores::shared()] as $name => $value) {
            $config .= "env[$name]=\"$value\"\n";
        }
        file_put_contents("$folder/fpm.conf", $config);

        $command = ['php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION, '-n', '-F', '-y', "$folder/fpm.conf"];
        $ini += ['extension' => 'ffi', 'zend_extension' => 'opcache', 'html_errors' => '0', 'error_reporting' => '-1'];
        foreach ($ini as $name => $value) {
            array_push($command, '-d', "$name=$value");
        }
        $log = ['file', "$folder/log", 'a'];
        $path = ['PATH' => getenv('PATH') . ':/usr/sbin'];
        $this->process = proc_open(['env', ...$command], [['file', '/dev/null', 'r'], $log, $log], $pipes, null, $path);
        $this->awaitStart(1);
    }

    /** The settings for one of the ways to let a copy of the package use FFI. */
    public static function ini(string $package, string $setup): array
    {
        $own = ['SLUICEGATE_LIBRARY' => "$package/lib/libsluicegate.so"];
        $advised = parse_ini_string(Process::run(["$package/bin/sluicegate-setup"], $own)->output);
        $advised['opcache.preload_user'] = 'nobody';
        return match ($setup) {
            'as sluicegate-setup says' => $advised,
            'opcache.preload alone' => array_diff_key($advised, ['ffi.preload' => true]),
            'ffi.enable=true' => ['ffi.enable' => 'true'],
        };
    }

    /** Returns once every worker has left of its own accord, and new ones have taken over. */
    public function reload(): void
    {
        $starts = substr_count($this->log(), self::READY);
        proc_terminate($this->process, SIGUSR2);
        $this->awaitStart($starts + 1);
    }

    public function stop(): void
    {
        if (is_resource($this->process)) {
            proc_terminate($this->process);
            proc_close($this->process);
        }
    }

    public function log(): string
    {
        return file_get_contents("$this->folder/log");
    }

    /** The whole response, headers first. */
    public function request(string $script, array $query = []): string
    {
        return Process::run($this->client(), self::parameters($script, $query))->output;
    }

    /** The start of a response, after which the client is gone. */
    public function hangUp(string $script, array $query): string
    {
        $parameters = self::parameters($script, $query) + getenv();
        $client = proc_open($this->client(), [['file', '/dev/null', 'r'], ['pipe', 'w']], $pipes, null, $parameters);
        $start = stream_get_contents($pipes[1], 500);
        proc_terminate($client, SIGKILL);
        proc_close($client);
        return $start;
    }

    public function body(string $script, array $query = []): string
    {
        $response = $this->request($script, $query);
        return explode("\r\n\r\n", $response, 2)[1] ?? $response;
    }

    private function client(): array
    {
        return ['cgi-fcgi', '-bind', '-connect', "$this->folder/socket"];
    }

    private static function parameters(string $script, array $query): array
    {
        return [
            'REQUEST_METHOD' => 'GET',
            'SCRIPT_FILENAME' => $script,
            'QUERY_STRING' => http_build_query($query),
            'REMOTE_ADDR' => '127.0.0.1',
        ];
    }

    private function awaitStart(int $number): void
    {
        for ($tries = 0; substr_count($this->log(), self::READY) < $number; $tries++) {
            if ($tries === 3000 || !proc_get_status($this->process)['running']) {
                $this->stop();
                throw new \RuntimeException("PHP-FPM didn't start: {$this->log()}");
            }
            usleep(10_000);
        }
    }
}
