<?php

declare(strict_types=1);

namespace Dibs;

/** One holder of a lock. What is not known, as of a lock that other code wrote, is null. */
final class Hold
{
    /**
     * @param ?int         $fence   above that of every earlier hold of the lock
     * @param ?float       $left    seconds until the expiry, when the hold was read
     * @param string       $kind    "claim", "lease" or "foreign"
     * @param list<Waiter> $waiters the front of the queue, after a renewal or a check
     */
    public function __construct(
        public readonly string $name,
        public readonly ?string $owner,
        public readonly ?string $ownerName,
        public readonly ?string $note,
        public readonly ?int $fence,
        public readonly ?\DateTimeImmutable $since,
        public readonly ?\DateTimeImmutable $expiresAt,
        public readonly ?float $left,
        public readonly string $kind,
        public readonly array $waiters,
    ) {
    }

    /**
     * @internal
     * @param array<string, mixed> $json
     */
    public static function fromJson(array $json): self
    {
        return new self(
            $json['name'],
            $json['owner'],
            $json['owner_name'] ?? null,
            $json['note'],
            $json['fence'],
            self::time($json['since']),
            self::time($json['expires_at']),
            $json['ttl_ms'] === null ? null : $json['ttl_ms'] / 1000,
            $json['kind'],
            array_map(Waiter::fromJson(...), $json['waiters'] ?? []),
        );
    }

    /**
     * @internal
     * @return ($text is null ? null : \DateTimeImmutable)
     */
    public static function time(?string $text): ?\DateTimeImmutable
    {
        $zone = new \DateTimeZone(date_default_timezone_get());
        return $text === null ? null : (new \DateTimeImmutable($text))->setTimezone($zone);
    }
}
