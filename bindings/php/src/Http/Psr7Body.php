<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use Psr\Http\Message\StreamInterface;

/**
 * A response's body that holds its request's slots until it is read to its end, closed or collected.
 *
 * Collection alone would not do: a worker's loop keeps the last response in a variable while it waits for a request.
 * The parameters are `mixed` to suit every version of the interface.
 *
 * @internal
 */
final class Psr7Body implements StreamInterface
{
    /** @param \Closure(): void $release */
    public function __construct(private readonly StreamInterface $body, private readonly \Closure $release)
    {
    }

    public function __toString(): string
    {
        return $this->lastly($this->body->__toString(...));
    }

    public function getContents(): string
    {
        return $this->lastly($this->body->getContents(...));
    }

    public function close(): void
    {
        $this->lastly($this->body->close(...));
    }

    /** @param int $length */
    public function read(mixed $length): string
    {
        $isOver = true;
        try {
            $bytes = $this->body->read($length);
            // An emitter that goes by Content-Length stops before the read that would meet the end.
            $isOver = $this->body->eof() || ($this->body->isSeekable() && $this->tell() === $this->getSize());
            return $bytes;
        } finally {
            if ($isOver) {
                ($this->release)();
            }
        }
    }

    public function eof(): bool
    {
        $isOver = $this->body->eof();
        if ($isOver) {
            ($this->release)();
        }
        return $isOver;
    }

    /** @return resource|null */
    public function detach(): mixed
    {
        return $this->body->detach();
    }

    public function getSize(): ?int
    {
        return $this->body->getSize();
    }

    public function tell(): int
    {
        return $this->body->tell();
    }

    public function isSeekable(): bool
    {
        return $this->body->isSeekable();
    }

    /**
     * @param int $offset
     * @param int $whence
     */
    public function seek(mixed $offset, mixed $whence = SEEK_SET): void
    {
        $this->body->seek($offset, $whence);
    }

    public function rewind(): void
    {
        $this->body->rewind();
    }

    public function isWritable(): bool
    {
        return $this->body->isWritable();
    }

    /** @param string $string */
    public function write(mixed $string): int
    {
        return $this->body->write($string);
    }

    public function isReadable(): bool
    {
        return $this->body->isReadable();
    }

    /** @param string|null $key */
    public function getMetadata(mixed $key = null): mixed
    {
        return $this->body->getMetadata($key);
    }

    /**
     * @template T
     * @param \Closure(): T $call
     * @return T
     */
    private function lastly(\Closure $call): mixed
    {
        try {
            return $call();
        } finally {
            ($this->release)();
        }
    }
}
