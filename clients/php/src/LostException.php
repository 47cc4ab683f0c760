<?php

declare(strict_types=1);

namespace Dibs;

/** The hold is not, or no longer, the caller's. If someone took it, this says who and why. */
final class LostException extends DibsException
{
    /** @param list<Hold> $holders who holds the lock now */
    public function __construct(
        string $message,
        public readonly array $holders,
        public readonly ?string $takenBy,
        public readonly ?string $takenByName,
        public readonly ?string $reason,
    ) {
        parent::__construct($message);
    }
}
