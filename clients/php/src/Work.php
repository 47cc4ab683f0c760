<?php

declare(strict_types=1);

namespace Dibs;

/** @internal */
final class Work
{
    /** @var array<int, callable> the release of each work in progress */
    private static array $running = [];
    private static bool $watchingExit = false;

    /**
     * Runs the work and then the release. Unlike `finally`, that also follows `exit` or a fatal
     * error, and a release that fails never takes the place of what the work threw.
     *
     * @template T
     * @param callable(): T $work
     * @return T
     */
    public static function then(callable $work, callable $release): mixed
    {
        self::watchExit();
        // A forked child must leave its parent's lock alone, however it leaves the work.
        $process = getmypid();
        $release = static fn () => $process === getmypid() ? $release() : null;
        self::$running[] = $release;
        $entry = array_key_last(self::$running);
        try {
            $result = $work();
        } catch (\Throwable $failure) {
            self::quietly($release);
            throw $failure;
        } finally {
            unset(self::$running[$entry]);
        }
        $release();
        return $result;
    }

    private static function watchExit(): void
    {
        if (!self::$watchingExit) {
            self::$watchingExit = true;
            // In two steps, so that it comes after what the work itself has left for the shutdown.
            register_shutdown_function(static fn () => register_shutdown_function(self::releaseAll(...)));
        }
    }

    private static function releaseAll(): void
    {
        foreach (array_reverse(self::$running) as $release) {
            self::quietly($release);
        }
    }

    public static function quietly(callable $release): void
    {
        try {
            $release();
        } catch (DibsException) {
            // The lock is over, or will lapse.
        }
    }
}
