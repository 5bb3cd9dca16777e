<?php

declare(strict_types=1);

namespace Sluicegate\Tests\Harness;

/** A request that has been sent to a FastCGI server. Dropping it hangs up. */
final class FastCgi
{
    private const BEGIN = 1;
    private const PARAMETERS = 4;
    private const INPUT = 5;
    private const OUTPUT = 6;
    private const ERRORS = 7;

    private $socket;

    public function __construct(string $path, array $parameters)
    {
        $pairs = '';
        foreach ($parameters as $name => $value) {
            $pairs .= pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
        }
        $this->socket = stream_socket_client("unix://$path");
        stream_set_timeout($this->socket, 120);
        fwrite(
            $this->socket,
            self::record(self::BEGIN, pack('nx6', 1)) . self::record(self::PARAMETERS, $pairs)
                . self::record(self::PARAMETERS, '') . self::record(self::INPUT, ''),
        );
        // A worker that has answered reads to the end before it takes another request.
        stream_socket_shutdown($this->socket, STREAM_SHUT_WR);
    }

    /** The output and the errors as they come, until there is this much or the worker has no more. */
    public function read(int $enough = PHP_INT_MAX): string
    {
        $text = '';
        // A worker that leaves may reset the connection.
        while (strlen($text) < $enough && strlen($header = @stream_get_contents($this->socket, 8)) === 8) {
            ['type' => $type, 'size' => $size, 'padding' => $padding] = unpack('x/Ctype/x2/nsize/Cpadding', $header);
            $content = substr(stream_get_contents($this->socket, $size + $padding), 0, $size);
            $text .= $type === self::OUTPUT || $type === self::ERRORS ? $content : '';
        }
        return $text;
    }

    public function body(): string
    {
        $response = $this->read();
        return explode("\r\n\r\n", $response, 2)[1] ?? $response;
    }

    private static function record(int $type, string $content): string
    {
        return pack('CCnnx2', 1, $type, 1, strlen($content)) . $content;
    }
}
