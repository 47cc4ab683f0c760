<?php

declare(strict_types=1);

error_reporting(E_ALL);
set_error_handler(fn (int $level, string $message) => throw new ErrorException($message, 0, $level));
spl_autoload_register(fn (string $class) => require __DIR__ . '/../src/' . substr($class, strlen('Dibs\\')) . '.php');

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
