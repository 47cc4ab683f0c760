<?php

declare(strict_types=1);

namespace Dibs;

/** A place in a lock's queue. */
final class Waiter
{
    public function __construct(
        public readonly string $owner,
        public readonly ?string $ownerName,
        public readonly string $note,
        public readonly \DateTimeImmutable $since,
    ) {
    }

    /**
     * @internal
     * @param array<string, mixed> $json
     */
    public static function fromJson(array $json): self
    {
        return new self($json['owner'], $json['owner_name'] ?? null, $json['note'], Hold::time($json['since']));
    }
}
