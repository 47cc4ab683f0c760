<?php

declare(strict_types=1);

namespace Dibs;

/** Others hold or await the lock. */
final class BusyException extends DibsException
{
    /**
     * @param list<Hold> $holders   who is in the way
     * @param bool       $elsewhere whether that is the same owner, in another tab
     * @param ?string    $cause     "superseded", "cancelled" or "queue-full", if that is what ended the wait
     */
    public function __construct(
        string $message,
        public readonly array $holders,
        public readonly bool $elsewhere,
        public readonly ?string $cause = null,
    ) {
        parent::__construct($message);
    }

    public function userMessage(): string
    {
        if ($this->elsewhere) {
            return 'You have this open in another tab or window.';
        }
        return ($this->holders[0]->ownerName ?? 'Someone else') . ' is working on this. Please try again later.';
    }
}
