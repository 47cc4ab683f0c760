<?php

declare(strict_types=1);

namespace Dibs;

/** The service refused the token: the two secrets differ, or the two clocks do. */
final class DeniedException extends DibsException
{
}
