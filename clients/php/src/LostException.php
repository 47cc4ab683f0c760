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

    public function userMessage(): string
    {
        if ($this->takenBy !== null) {
            $who = $this->takenByName ?? 'Someone else';
            return $this->reason === null ? "$who ended your turn." : "$who ended your turn: $this->reason";
        }
        if ($this->holders === []) {
            return 'Your turn has ended. Please open this again.';
        }
        return 'Your turn has ended, and ' . ($this->holders[0]->ownerName ?? 'someone else') . ' is working on this.';
    }
}
