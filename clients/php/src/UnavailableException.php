<?php

declare(strict_types=1);

namespace Dibs;

/** The service or Redis gave no answer to rely on. The call may have taken effect. */
final class UnavailableException extends DibsException
{
}
