<?php

// Ends in the middle of its work, in the way that its argument names.

declare(strict_types=1);

require __DIR__ . '/support.php';

$work = function () use ($argv): void {
    register_shutdown_function(function (): void {
        echo client()->get('job')->holders === [] ? 'free' : 'held', " at shutdown\n";
        register_shutdown_function(fn () => exit(0));
    });
    if ($argv[1] === 'fatal') {
        error_reporting(0);
        ini_set('memory_limit', '16M');
        str_repeat('x', 1 << 30);
    }
    exit(0);
};
$argv[1] === 'job' ? client()->once('job', $work, key: 'v1', ttl: 600) : client()->withLock('job', $work, ttl: 600);
