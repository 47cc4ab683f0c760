<?php

declare(strict_types=1);

namespace Dibs\Tests\Old;

/** Stores named locks as the old class does, with phpredis. */
final class NamedLocks
{
    public function __construct(private readonly \Redis $redis, private readonly string $token)
    {
    }

    public function lock(string $name = 'lock', int $exp = 30, int $retry = 10, float $sleep = 1): bool
    {
        while (!$this->redis->set($name, $this->token, ['nx', 'ex' => $exp])) {
            if ($retry-- === 0) {
                return false;
            }
            usleep((int) ($sleep * 1e6));
        }
        return true;
    }

    public function unlock(string $name = 'lock'): bool
    {
        $script = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0";
        return $this->redis->eval($script, [$name, $this->token], 1) === 1;
    }
}
