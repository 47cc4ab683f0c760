<?php

declare(strict_types=1);

namespace Dibs;

/** The base of everything that this package throws. getMessage() names the cause, for a log. */
abstract class DibsException extends \RuntimeException
{
    /** A sentence to show a user, with no id, lock name or address in it. It is text: escape it for HTML. */
    public function userMessage(): string
    {
        return 'This cannot be done just now. Please try again in a moment.';
    }
}
