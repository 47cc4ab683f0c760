<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\Client;

/**
 * The methods that a cache store has for its locks, and none of those for its values.
 *
 * @internal
 */
trait DibsLocks
{
    private Client $dibs;
    /** @var \Closure(): string */
    private \Closure $dibsPrefix;

    /** @param \Closure(): string $prefix gives what stands before each lock's name */
    public function useDibs(Client $dibs, \Closure $prefix): void
    {
        $this->dibs = $dibs;
        $this->dibsPrefix = $prefix;
    }

    public function lock(mixed $name, mixed $seconds = 0, mixed $owner = null): CacheLock
    {
        $owner = $owner === null ? null : (string) $owner;
        return new CacheLock($this->dibs, ($this->dibsPrefix)() . $name, (float) $seconds, $owner);
    }

    public function restoreLock(mixed $name, mixed $owner): CacheLock
    {
        return $this->lock($name, 0, $owner);
    }

    /** Frees every lock under the prefix, for `cache:clear --locks`. */
    public function flushLocks(): bool
    {
        if (!$this->hasSeparateLockStore()) {
            throw new \RuntimeException("Without a prefix, flushing locks would free other programs' locks too.");
        }
        foreach ($this->dibs->list(($this->dibsPrefix)()) as $lock) {
            $this->dibs->service->unlock($lock->name);
        }
        return true;
    }

    public function hasSeparateLockStore(): bool
    {
        return ($this->dibsPrefix)() !== '';
    }
}
