<?php

declare(strict_types=1);

namespace Dibs;

/**
 * An answer that is neither a grant nor a failure. Its message says which, and it never leaves this package.
 *
 * @internal
 */
final class Notice extends \Exception
{
    /** The request is still in the queue, and is to be sent again. */
    public const WAITING = 'waiting';
    /** The job has succeeded for this key already. */
    public const DONE = 'done';
}
