<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Checks what the service could not: values that would be changed or lost on the way to it.
 *
 * @internal
 */
final class Input
{
    /** The longest TTL, in seconds. */
    public const LONGEST = 115 * 86400;

    /** Text that identifies something. A number becomes its digits, so 3 and "3" are one owner. */
    public static function label(string $field, int|string $value, int $most, int $least = 1): string
    {
        $text = (string) $value;
        if (strlen($text) < $least || strlen($text) > $most) {
            throw InvalidException::of($field, "must be from $least to $most bytes, got " . strlen($text));
        }
        if (preg_match('/\p{Cc}/u', $text) !== 0) {
            throw InvalidException::of($field, 'must be UTF-8 without control characters');
        }
        return $text;
    }

    /** Gives seconds as milliseconds, up to 115 days. */
    public static function milliseconds(string $field, float $seconds, float $least): int
    {
        if (!($seconds >= $least && $seconds <= self::LONGEST)) {
            $given = var_export($seconds, true);
            throw InvalidException::of($field, "must be from $least seconds to 115 days, got $given");
        }
        return (int) round($seconds * 1000);
    }

    /** A fence may come straight from a form. An empty one is an error, and never "any hold". */
    public static function fence(int|string|null $fence): ?int
    {
        if ($fence !== null && preg_match('/\A[1-9][0-9]{0,15}\z/', (string) $fence) !== 1) {
            throw InvalidException::of('fence', 'must be a whole number from 1 to 2^53 - 1');
        }
        return $fence === null ? null : (int) $fence;
    }

    /** @param array<string, mixed> $fields */
    public static function json(array $fields): string
    {
        foreach ($fields as $field => $value) {
            if (json_encode($value) === false) {
                throw InvalidException::of($field, 'must be valid UTF-8');
            }
        }
        $given = array_filter($fields, static fn (mixed $value): bool => $value !== null);
        return json_encode($given, JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES);
    }
}
