<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** A PHP-FPM on a temporary socket. As in production, a master that is root has workers that aren't. */
final class Fpm
{
    private const READY = 'ready to handle connections';

    private $process;
    private readonly string $folder;

    /**
     * @param array $environment The workers', and for LD_PRELOAD the master's.
     * @param int $lifetime A worker's requests, or 0 for no end.
     * @param int $grace The seconds that a reload gives a worker to finish its request.
     */
    public function __construct(
        array $ini,
        array $environment = [],
        int $workers = 1,
        int $lifetime = 0,
        int $grace = 20,
    ) {
        $this->folder = $folder = Scratch::folder();
        // Only the debug level says how a worker left in a reload.
        $config = "[global]\nerror_log=$folder/log\nlog_level=debug\nprocess_control_timeout=$grace\n"
            . "[test]\nlisten=$folder/socket\npm=static\npm.max_requests=$lifetime\n"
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
        $path = ['PATH' => getenv('PATH') . ':/usr/sbin'] + array_intersect_key($environment, ['LD_PRELOAD' => true]);
        $this->process = proc_open(['env', ...$command], [['file', '/dev/null', 'r'], $log, $log], $pipes, null, $path);
        $this->awaitStart(1);
    }

    /** The settings for one of the ways to let a copy of the package use FFI. */
    public static function ini(string $package, string $setup): array
    {
        $own = ['SLUICEGATE_LIBRARY' => "$package/lib/libsluicegate.so"];
        $advised = parse_ini_string(Process::run(["$package/bin/sluicegate-install"], $own)->output);
        $advised['opcache.preload_user'] = 'nobody';
        return match ($setup) {
            'as sluicegate-install says' => $advised,
            'opcache.preload alone' => array_diff_key($advised, ['ffi.preload' => true]),
            'ffi.enable=true' => ['ffi.enable' => 'true'],
        };
    }

    /** Returns once every worker has left, and new ones have taken over. */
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

    public function send(string $script, array $query = []): FastCgi
    {
        return new FastCgi("$this->folder/socket", [
            'REQUEST_METHOD' => 'GET',
            'SCRIPT_FILENAME' => $script,
            'QUERY_STRING' => http_build_query($query),
            'REMOTE_ADDR' => '127.0.0.1',
        ]);
    }

    /** The whole response, headers first. */
    public function request(string $script, array $query = []): string
    {
        return $this->send($script, $query)->read();
    }

    /** The start of a response, after which the client is gone. */
    public function hangUp(string $script, array $query): string
    {
        return $this->send($script, $query)->read(500);
    }

    public function body(string $script, array $query = []): string
    {
        return $this->send($script, $query)->body();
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
