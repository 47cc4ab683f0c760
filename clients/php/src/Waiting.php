<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Waits for as long as a framework asks, which may be longer than the service lets one request wait.
 *
 * @internal
 */
final class Waiting
{
    // The service's default for --max-wait.
    private const LONGEST_REQUEST = 600.0;

    /**
     * @param float                 $seconds may be INF
     * @param \Closure(float): Hold $ask     waits for up to the seconds that it is given
     * @throws BusyException when the time is up
     */
    public static function upTo(float $seconds, \Closure $ask): Hold
    {
        $deadline = hrtime(true) / 1e9 + $seconds;
        $longest = self::LONGEST_REQUEST;
        while (true) {
            $left = max($deadline - hrtime(true) / 1e9, 0);
            try {
                return $ask(min($left, $longest));
            } catch (BusyException $busy) {
                if ($left <= $longest) {
                    throw $busy;
                }
            } catch (InvalidException $invalid) {
                $longest = min($left, $longest) / 2;
                if ($invalid->field !== 'wait_ms' || $longest < 0.1) {
                    throw $invalid;
                }
            }
        }
    }
}
