<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Calls that outlast a restart of the service, and a lost answer.
 *
 * @internal
 */
final class Waiting
{
    // How long the service may keep a waiting request open. A connection that has died is noticed
    // well within the minute for which the place is kept. The first is short, to learn that the
    // service is there at all.
    private const POLL_MS = 20_000;
    private const FIRST_POLL_MS = 1_000;
    // The pause before a failed request is sent again doubles, from the first to the longest.
    private const FIRST_PAUSE = 0.05;
    private const LONGEST_PAUSE = 0.5;
    // The service takes this for a wait without end.
    private const CENTURY = 100 * 365 * 86400;

    /** Seconds on a clock that never goes back. */
    public static function now(): float
    {
        return hrtime(true) / 1e9;
    }

    /**
     * Repeats an attempt that finds the service unavailable: once in any case, and then until that time.
     *
     * @template T
     * @param \Closure(): T $attempt
     * @return T
     */
    public static function persist(\Closure $attempt, float $until): mixed
    {
        for ($pause = self::FIRST_PAUSE;; $pause = min(2 * $pause, self::LONGEST_PAUSE)) {
            try {
                return $attempt();
            } catch (UnavailableException $unavailable) {
                if ($pause > self::FIRST_PAUSE && self::now() >= $until) {
                    throw $unavailable;
                }
            }
            usleep((int) ($pause * 1e6));
        }
    }

    /**
     * Asks for a lock. Every request has the same id, and so the same place in the queue and the same grant.
     *
     * @template T
     * @param float                             $seconds may be INF
     * @param \Closure(array<string, mixed>): T $send    makes the request, with these fields added
     * @return T
     * @throws BusyException when the time is up
     */
    public static function upTo(float $seconds, Transport $transport, \Closure $send): mixed
    {
        if (!($seconds >= 0)) {
            throw InvalidException::of('wait', 'must be 0 or more seconds, got ' . var_export($seconds, true));
        }
        $end = self::now() + min($seconds, self::CENTURY);
        $id = bin2hex(random_bytes(16));
        $attempt = fn (): mixed => $send([
            'request_id' => $id,
            'wait_ms' => (int) (max($end - self::now(), 0) * 1000),
            'poll_ms' => $transport->hasAnswered() ? self::POLL_MS : self::FIRST_POLL_MS,
        ]);
        while (true) {
            // Where no answer has ever come, the URL may be wrong.
            $until = $transport->hasAnswered() ? $end : min($end, self::now() + $transport->timeout);
            try {
                return self::persist($attempt, $until);
            } catch (Notice $notice) {
                if ($notice->getMessage() !== Notice::WAITING) {
                    throw $notice;
                }
            }
        }
    }
}
