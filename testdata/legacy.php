<?php

// Takes locks with phpredis as the PHP lock classes store them. It reads one call
// a line, as a JSON list, and writes each result as a line of JSON.

$redis = new Redis();
$redis->connect('127.0.0.1', (int) $argv[1]);

$asOwner = fn (string $then, string $key, $uid, ...$more) => $redis->eval(
    "local value = redis.call('GET', KEYS[1])
     local mine = value and cjson.decode(value).uid == cjson.decode(ARGV[1])
     $then",
    ["str_exlock_$key", json_encode($uid), ...$more],
    1,
) === 1;

$calls = [
    'lockEx' => fn ($biz, $id, $uid, $ttl) => $asOwner(
        "if not value then redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3]) return 1 end
         if mine and redis.call('TTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('SET', KEYS[1], value, 'EX', ARGV[3]) end
         return mine and 1 or 0",
        "{$biz}_$id",
        $uid,
        json_encode(['localTime' => time(), 'uid' => $uid]),
        $ttl,
    ),
    'unlockEx' => fn ($biz, $id, $uid) => $asOwner(
        "if mine then redis.call('DEL', KEYS[1]) end return (mine or not value) and 1 or 0",
        "{$biz}_$id",
        $uid,
    ),
    'isHoldLock' => fn ($biz, $id, $uid) => $asOwner('return mine and 1 or 0', "{$biz}_$id", $uid),
    'getLockInfo' => function ($biz, $id) use ($redis) {
        $value = $redis->get("str_exlock_{$biz}_$id");
        return $value === false ? null : json_decode($value, false, 8, JSON_THROW_ON_ERROR);
    },
    'lock' => fn ($biz, $id, $ttl) => $redis->set("str_lock_{$biz}_$id", time(), ['nx', 'ex' => $ttl]),
    'unlock' => fn ($biz, $id) => $redis->del("str_lock_{$biz}_$id") === 1,
    'namedLock' => fn ($name, $token) => $redis->set($name, $token, ['nx', 'ex' => 30]),
    'namedUnlock' => fn ($name, $token) => $redis->eval(
        "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0",
        [$name, $token],
        1,
    ) === 1,
];

while (($line = fgets(STDIN)) !== false) {
    $args = json_decode($line, true, 8, JSON_THROW_ON_ERROR);
    $result = $calls[array_shift($args)](...$args);
    echo json_encode($redis->getLastError() ?? $result), "\n";
}
