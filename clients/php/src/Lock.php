<?php

declare(strict_types=1);

namespace Dibs;

/** The state of a name at one moment. A free lock has no holders. */
final class Lock
{
    /**
     * @param list<Hold>   $holders
     * @param list<Waiter> $waiters the first 100 of the queue
     * @param int          $waiting the length of the queue
     */
    public function __construct(
        public readonly string $name,
        public readonly array $holders,
        public readonly array $waiters,
        public readonly int $waiting,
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
            array_map(Hold::fromJson(...), $json['holders']),
            array_map(Waiter::fromJson(...), $json['waiters']),
            $json['waiting'],
        );
    }
}
