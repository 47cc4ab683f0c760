<?php

declare(strict_types=1);

namespace Dibs;

/** The request cannot be right, and nothing was written. */
final class InvalidException extends DibsException
{
    public function __construct(string $message, public readonly ?string $field = null)
    {
        parent::__construct($message);
    }

    public function userMessage(): string
    {
        return 'Something in this request is not valid. Please open the page again.';
    }

    /** @internal */
    public static function of(string $field, string $problem): self
    {
        return new self("invalid $field: $problem", $field);
    }
}
