<?php

declare(strict_types=1);

namespace Dibs\Tests\Old;

/** Stores owner locks and plain locks as the old class does, with phpredis. */
final class RecordLocks
{
    public function __construct(private readonly \Redis $redis)
    {
    }

    public function lockEx(string $biz, int|string $id, int|string $uid, int $ttl = 60): bool
    {
        return $this->asOwner(
            "if not value then redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3]) return 1 end
             if mine and redis.call('TTL', KEYS[1]) < tonumber(ARGV[3]) then
                 redis.call('SET', KEYS[1], value, 'EX', ARGV[3])
             end
             return mine and 1 or 0",
            "{$biz}_$id",
            $uid,
            json_encode(['localTime' => time(), 'uid' => $uid]),
            $ttl,
        );
    }

    public function unlockEx(string $biz, int|string $id, int|string $uid): bool
    {
        $script = "if mine then redis.call('DEL', KEYS[1]) end return (mine or not value) and 1 or 0";
        return $this->asOwner($script, "{$biz}_$id", $uid);
    }

    public function isHoldLock(string $biz, int|string $id, int|string $uid): bool
    {
        return $this->asOwner('return mine and 1 or 0', "{$biz}_$id", $uid);
    }

    public function getLockInfo(string $biz, int|string $id): object|false
    {
        $value = $this->redis->get("str_exlock_{$biz}_$id");
        return $value === false
            ? false
            : (object) (json_decode($value, true, 8, JSON_THROW_ON_ERROR) + ['recordID' => $id, 'biz' => $biz]);
    }

    public function lock(string $biz, int|string $id, int $ttl = 60): bool
    {
        return $this->redis->set("str_lock_{$biz}_$id", time(), ['nx', 'ex' => $ttl]);
    }

    public function unlock(string $biz, int|string $id): bool
    {
        return $this->redis->del("str_lock_{$biz}_$id") === 1;
    }

    private function asOwner(string $then, string $record, int|string $uid, int|string ...$more): bool
    {
        return $this->redis->eval(
            "local value = redis.call('GET', KEYS[1])
             local mine = value and cjson.decode(value).uid == cjson.decode(ARGV[1])
             $then",
            ["str_exlock_$record", json_encode($uid), ...$more],
            1,
        ) === 1;
    }
}
