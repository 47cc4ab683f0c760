<?php

declare(strict_types=1);

namespace Dibs;

/** The base of everything that this package throws. */
abstract class DibsException extends \RuntimeException
{
}
