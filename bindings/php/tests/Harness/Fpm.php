<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** A PHP-FPM on a temporary socket. As in production, a master that is root has workers that aren't. */
final class Fpm
{
    private $process;
    private readonly string $folder;

    public function __construct(array $ini, array $environment = [], int $workers = 1)
    {
        $this->folder = $folder = Scratch::folder();
        $config = "[global]\nerror_log=$folder/log\n[test]\nlisten=$folder/socket\npm=static\n"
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
        for ($tries = 0; !str_contains($this->log(), 'ready to handle connections'); $tries++) {
            if ($tries === 3000 || !proc_get_status($this->process)['running']) {
                $this->stop();
                throw new \RuntimeException("PHP-FPM didn't start: {$this->log()}");
            }
            usleep(10_000);
        }
    }

    public function stop(): void
    {
        proc_terminate($this->process);
        proc_close($this->process);
    }

    public function log(): string
    {
        return file_get_contents("$this->folder/log");
    }

    /** The whole response, headers first. */
    public function request(string $script, array $query = []): string
    {
        return Process::run(['cgi-fcgi', '-bind', '-connect', "$this->folder/socket"], [
            'REQUEST_METHOD' => 'GET',
            'SCRIPT_FILENAME' => $script,
            'QUERY_STRING' => http_build_query($query),
            'REMOTE_ADDR' => '127.0.0.1',
        ])->output;
    }

    public function body(string $script, array $query = []): string
    {
        $response = $this->request($script, $query);
        return explode("\r\n\r\n", $response, 2)[1] ?? $response;
    }
}
