<?php

declare(strict_types=1);

error_reporting(E_ALL);
set_error_handler(fn (int $level, string $message) => throw new ErrorException($message, 0, $level));
spl_autoload_register(function (string $class): void {
    foreach (['Dibs\\Tests\\' => __DIR__ . '/', 'Dibs\\' => __DIR__ . '/../src/'] as $namespace => $folder) {
        if (str_starts_with($class, $namespace)) {
            require $folder . strtr(substr($class, strlen($namespace)), '\\', '/') . '.php';
            return;
        }
    }
});

/** @param array<string, callable> $cases */
function run(array $cases, string $name): void
{
    $name === '--list' ? print(implode("\n", array_keys($cases))) : $cases[$name](client());
}

/** Starts a second process, and gives a way to wait for what it prints. */
function spawn(string $script, string ...$arguments): Closure
{
    $process = proc_open([PHP_BINARY, $script, ...$arguments], [1 => ['pipe', 'w']], $pipes);
    return function () use ($process, $pipes): string {
        $output = stream_get_contents($pipes[1]);
        return proc_close($process) === 0 ? $output : throw new LogicException("the process failed: $output");
    };
}

/** Connects to the case's Redis, as old code does. */
function redis(): Redis
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) getenv('REDIS_PORT'));
    return $redis;
}

/** How each hold of a lock ended, newest first. */
function outcomes(string $name): array
{
    return array_column(iterator_to_array(client()->history($name)), 'outcome');
}

/** Makes the service answer 503 from now on, until the case ends. */
function cutOff(): void
{
    file_get_contents(dirname(getenv('DIBS_URL')) . '/cut-off');
}

function client(?string $url = null, ?string $secret = null, float $timeout = 30): Dibs\Client
{
    return new Dibs\Client($url ?? getenv('DIBS_URL'), $secret ?? getenv('DIBS_SECRET'), $timeout);
}

function same(mixed $want, mixed $got): void
{
    if ($want !== $got) {
        throw new LogicException('got ' . var_export($got, true) . ', want ' . var_export($want, true));
    }
}

/**
 * @template T of Throwable
 * @param class-string<T> $class
 * @return T
 */
function throws(string $class, callable $call): Throwable
{
    try {
        $call();
    } catch (Throwable $thrown) {
        return $thrown instanceof $class ? $thrown : throw $thrown;
    }
    throw new LogicException("no $class was thrown");
}

function eventually(callable $done): void
{
    $deadline = time() + 30;
    while (!$done()) {
        usleep(20000);
        if (time() > $deadline) {
            throw new LogicException('timed out');
        }
    }
}
