<?php

declare(strict_types=1);

namespace Dibs\Tests\Laravel;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\Middleware\WithoutOverlapping;

final class Job implements ShouldQueue
{
    use Queueable;

    public static \Closure $work;

    public function middleware(): array
    {
        return [(new WithoutOverlapping('9'))->dontRelease()];
    }

    public function handle(): void
    {
        (self::$work)();
    }
}
