<?php

declare(strict_types=1);

namespace Dibs;

/** What the bearer of a token may do. */
enum Role: string
{
    /** Acts only as itself. */
    case User = 'user';
    /** May act as any owner. */
    case Service = 'service';
    /** May also take over from others, and break. */
    case Admin = 'admin';
}
