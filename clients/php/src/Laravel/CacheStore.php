<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\Client;
use Illuminate\Contracts\Cache\{LockProvider, Store};

/** A cache store whose locks are dibs's. It extends the class of the store that keeps the values. */
interface CacheStore extends LockProvider, Store
{
    /**
     * @internal
     * @param \Closure(): string $prefix
     */
    public function useDibs(Client $dibs, \Closure $prefix): void;

    public function lock(mixed $name, mixed $seconds = 0, mixed $owner = null): CacheLock;
}
