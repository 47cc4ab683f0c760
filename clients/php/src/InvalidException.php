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

    /** @internal */
    public static function of(string $field, string $problem): self
    {
        return new self("invalid $field: $problem", $field);
    }
}
