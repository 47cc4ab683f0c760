<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Brings what a framework takes within the service's limits.
 *
 * @internal
 */
final class Fit
{
    public static function name(string $name): string
    {
        return self::text($name, 512);
    }

    public static function owner(string $owner): string
    {
        return self::text($owner, 256);
    }

    /** The nearest TTL that the service takes, in seconds. */
    public static function ttl(float $seconds): float
    {
        return $seconds > 0.1 ? min($seconds, Input::LONGEST) : 0.1;
    }

    /** Text that does not fit keeps a readable start, and ends in a hash of the whole. */
    private static function text(string $text, int $most): string
    {
        if (strlen($text) <= $most && preg_match('/\A\P{Cc}+\z/u', $text) === 1) {
            return $text;
        }
        $hash = '#' . hash('sha256', $text);
        // Whole characters are kept up to the first byte that is none, so a prefix stays a prefix.
        $start = substr($text, 0, $most - strlen($hash));
        while (preg_match('/\A\P{Cc}*\z/u', $start) !== 1) {
            $start = substr($start, 0, -1);
        }
        return $start . $hash;
    }
}
