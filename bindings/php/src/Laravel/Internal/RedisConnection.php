<?php

declare(strict_types=1);

namespace Sluicegate\Laravel\Internal;

use Illuminate\Support\Arr;
use Illuminate\Support\ConfigurationUrlParser;
use Sluicegate\ConfigException;

/**
 * One of the connections in `database.redis`, read as Laravel and its Redis clients read it.
 *
 * @internal
 */
final class RedisConnection
{
    /** PHP's TLS options, by the store's. The server's certificate is always verified. */
    private const TLS_FILES = ['ca' => 'cafile', 'cert' => 'local_cert', 'key' => 'local_pk'];

    /** @var ''|'+sentinel'|'+cluster' */
    private readonly string $kind;
    /** @var list<array<mixed>> */
    private readonly array $servers;
    /** @var array<mixed> */
    private readonly array $options;
    /** @var array<mixed> The login, the database and so on. */
    private readonly array $settings;

    /**
     * @param array<mixed> $redis All of `database.redis`.
     * @throws \InvalidArgumentException If no store is the same as that connection.
     */
    public function __construct(#[\SensitiveParameter] array $redis, private readonly string $name)
    {
        $client = $redis['client'] ?? 'phpredis';
        if (!\in_array($client, ['phpredis', 'predis'], true)) {
            throw $this->unsupported('has a client other than phpredis or predis');
        }
        $isCluster = !isset($redis[$name]);
        $connection = (array) ($redis[$name] ?? $redis['clusters'][$name] ?? throw $this->unsupported('is missing'));
        $this->options = $options = array_merge(
            $redis['options'] ?? [],
            $isCluster ? $redis['clusters']['options'] ?? [] : [],
            Arr::pull($connection, 'options', []),
        );
        $servers = $isCluster || isset($connection[0]) ? array_filter($connection, \is_int(...), ARRAY_FILTER_USE_KEY)
            : [$connection];
        $this->servers = array_map(self::server(...), array_values($servers));

        $replication = $client === 'predis' ? $options['replication'] ?? null : null;
        $this->kind = match (true) {
            $this->servers === [] => throw $this->unsupported('has no servers'),
            $replication === 'sentinel' => '+sentinel',
            (bool) $replication => throw $this->unsupported('has replicas but no Sentinels'),
            $isCluster && ($client === 'phpredis' || ($options['cluster'] ?? null) === 'redis') => '+cluster',
            \count($this->servers) === 1 => '',
            default => throw $this->unsupported('is sharded by the client'),
        };

        $parameters = $options['parameters'][$name] ?? $options['parameters'] ?? [];
        $this->settings = match (true) {
            $client === 'phpredis' => array_filter($options, self::isGiven(...)) + $this->servers[0],
            // A Sentinel's login is not the master's.
            $this->kind === '+sentinel' => $parameters + Arr::only($this->servers[0], ['scheme', 'ssl']),
            default => $this->servers[0] + $parameters,
        };
    }

    /** What the client puts before every key. */
    public function prefix(): string
    {
        return (string) ($this->servers[0]['prefix'] ?? $this->options['prefix'] ?? '');
    }

    /** @param array<string, string> $query */
    public function url(array $query): string
    {
        $scheme = strtolower($this->settings['scheme'] ?? 'tcp');
        $isTls = \in_array($scheme, ['tls', 'ssl', 'rediss'], true);
        $place = match (true) {
            $scheme === 'unix' && $this->kind === '' => "redis+unix://{$this->login()}{$this->socket()}",
            $isTls, $scheme === 'tcp', $scheme === 'redis' => ($isTls ? 'rediss' : 'redis')
                . "$this->kind://{$this->login()}" . implode(',', array_map($this->address(...), $this->servers)),
            default => throw $this->unsupported("has the scheme \"$scheme\""),
        };
        if ($this->kind !== '+cluster') {
            $query['db'] = (int) ($this->settings['database'] ?? 0);
        }
        if ($this->kind === '+sentinel') {
            $place .= '/' . rawurlencode($this->options['service'] ?? 'mymaster');
            $query['sentinel_user'] = $this->servers[0]['username'] ?? null;
            $query['sentinel_password'] = $this->servers[0]['password'] ?? null;
        }
        return "$place?" . http_build_query($query + ($isTls ? $this->tlsFiles() : []), '', '&', PHP_QUERY_RFC3986);
    }

    /**
     * @param array<mixed>|string $config
     * @return array<mixed> With its `url` taken apart, and any scheme moved out of its `host`.
     */
    private static function server(#[\SensitiveParameter] array|string $config): array
    {
        $server = array_filter((new ConfigurationUrlParser())->parseConfiguration($config), self::isGiven(...));
        $parts = explode('://', (string) ($server['host'] ?? ''), 2);
        $host = $parts[1] ?? $parts[0];
        $scheme = match (true) {
            str_starts_with($host, '/') => 'unix',
            isset($parts[1]) => $parts[0],
            default => $server['driver'] ?? $server['scheme'] ?? null,
        };
        return array_filter(['host' => $host, 'scheme' => $scheme]) + $server;
    }

    /** A variable that `.env` lacks or leaves empty is not a setting. */
    private static function isGiven(mixed $value): bool
    {
        return $value !== null && $value !== '';
    }

    /** @param array<mixed> $server */
    private function address(#[\SensitiveParameter] array $server): string
    {
        $host = (string) ($server['host'] ?? throw $this->unsupported('has no host'));
        $isIpv6 = filter_var($host, FILTER_VALIDATE_IP, FILTER_FLAG_IPV6) !== false;
        return ($isIpv6 ? "[$host]" : $host) . ':' . ((int) ($server['port'] ?? 0) ?: 6379);
    }

    private function socket(): string
    {
        $path = $this->settings['path'] ?? $this->settings['host'] ?? '';
        return implode('/', array_map(rawurlencode(...), explode('/', $path)));
    }

    private function login(): string
    {
        // phpredis also takes a list of the user and the password.
        $parts = array_values((array) ($this->settings['password'] ?? ''));
        $password = (string) array_pop($parts);
        $user = (string) ($parts[0] ?? $this->settings['username'] ?? '');
        return $password === '' ? '' : rawurlencode($user) . ':' . rawurlencode($password) . '@';
    }

    /** @return array<string, mixed> */
    private function tlsFiles(): array
    {
        $context = $this->settings['context'] ?? $this->settings['ssl'] ?? [];
        $context = $context['stream'] ?? $context['ssl'] ?? $context;
        return array_map(static fn (string $option): mixed => $context[$option] ?? null, self::TLS_FILES);
    }

    private function unsupported(string $what): ConfigException
    {
        return new ConfigException("the Redis connection \"$this->name\" $what");
    }
}
