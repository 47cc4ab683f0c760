<?php

// Takes locks as the old PHP lock classes store them. It reads one call a line,
// as a JSON list, and writes each result as a line of JSON.

declare(strict_types=1);

use Dibs\Tests\Old\{NamedLocks, RecordLocks};

require __DIR__ . '/../clients/php/tests/support.php';

$redis = new Redis();
$redis->connect('127.0.0.1', (int) $argv[1]);

while (($line = fgets(STDIN)) !== false) {
    $args = json_decode($line, true, 8, JSON_THROW_ON_ERROR);
    $call = array_shift($args);
    $result = match ($call) {
        'namedLock' => (new NamedLocks($redis, $args[1]))->lock($args[0], retry: 0),
        'namedUnlock' => (new NamedLocks($redis, $args[1]))->unlock($args[0]),
        default => (new RecordLocks($redis))->$call(...$args),
    };
    echo json_encode($redis->getLastError() ?? $result), "\n";
}
