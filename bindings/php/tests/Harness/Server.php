<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** Real servers on loopback, which `make servers` knows how to start. They end with this object. */
final class Server
{
    private static array $lasting = [];

    private $process;
    private array $pipes = [];
    private readonly string $url;
    private int $inquiries = 0;

    /** @param 'redis'|'secure'|'cluster'|'memcached' $kind */
    public function __construct(private readonly string $kind)
    {
        $command = [dirname(__DIR__, 4) . '/target/debug/servers', $kind];
        $this->process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $this->pipes);
        $this->url = $this->answer();
    }

    public function __destruct()
    {
        proc_close($this->process);
    }

    /** One for all the tests that leave it running. */
    public static function lasting(string $kind): self
    {
        return self::$lasting[$kind] ??= new self($kind);
    }

    /** The URL of a new, empty store. */
    public function url(string $options = '', string $timeout = '30s'): string
    {
        $options = rtrim('prefix=sluicegate:' . bin2hex(random_bytes(6)) . ":&timeout=$timeout&$options", '&');
        return $this->url . (str_contains($this->url, '?') ? '&' : '?') . $options;
    }

    /** @param 'kill'|'start'|'freeze'|'resume' $order */
    public function order(string $order): void
    {
        fwrite($this->pipes[0], "$order\n");
        $this->answer();
    }

    /** How many connections a Redis or the Memcacheds have accepted, by their own count, but for asking this. */
    public function connections(): int
    {
        preg_match_all('/127\.0\.0\.1:\d+/', $this->url, $addresses);
        $total = 0;
        foreach ($addresses[0] as $address) {
            $socket = stream_socket_client("tcp://$address");
            fwrite($socket, ($this->kind === 'memcached' ? 'stats' : 'INFO stats') . "\r\nquit\r\n");
            preg_match('/total_connections(?:_received:| )(\d+)/', stream_get_contents($socket), $count);
            $total += $count[1];
            $this->inquiries++;
        }
        return $total - $this->inquiries;
    }

    private function answer(): string
    {
        return rtrim(fgets($this->pipes[1]) ?: throw new \RuntimeException("the $this->kind servers have gone"));
    }
}
