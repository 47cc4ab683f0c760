<?php

declare(strict_types=1);

namespace Dibs;

/** @internal */
final class Work
{
    /**
     * Runs the work and then the release. Unlike `finally`, a release that fails never
     * takes the place of what the work threw.
     *
     * @template T
     * @param callable(): T $work
     * @return T
     */
    public static function then(callable $work, callable $release): mixed
    {
        try {
            $result = $work();
        } catch (\Throwable $failure) {
            try {
                $release();
            } catch (DibsException) {
                // The lock is over, or will lapse.
            }
            throw $failure;
        }
        $release();
        return $result;
    }
}
