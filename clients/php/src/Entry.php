<?php

declare(strict_types=1);

namespace Dibs;

/** A hold in the history, with how it ended. */
final class Entry
{
    /**
     * @param ?string $outcome "released", "expired", "broken" or "taken-over"; null while the hold lasts
     * @param float   $waited  the seconds that its owner queued for
     * @param ?string $by      who broke it or took it over
     */
    public function __construct(
        public readonly Hold $hold,
        public readonly ?string $outcome,
        public readonly ?\DateTimeImmutable $endedAt,
        public readonly float $waited,
        public readonly ?string $by,
        public readonly ?string $byName,
        public readonly ?string $reason,
        public readonly ?int $exitStatus,
    ) {
    }

    /**
     * @internal
     * @param array<string, mixed> $json
     */
    public static function fromJson(array $json): self
    {
        return new self(
            Hold::fromJson($json),
            $json['outcome'],
            Hold::time($json['ended_at']),
            $json['waited_ms'] / 1000,
            $json['by'] ?? null,
            $json['by_name'] ?? null,
            $json['reason'] ?? null,
            $json['exit_status'] ?? null,
        );
    }
}
