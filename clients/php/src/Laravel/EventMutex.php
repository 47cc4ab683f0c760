<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Illuminate\Console\Scheduling\{CacheEventMutex, Event};

/**
 * Makes the scheduler's withoutOverlapping() a lock of the dibs store, which a run frees only
 * while it is that run's. With any other store this changes nothing.
 */
final class EventMutex extends CacheEventMutex
{
    /** @var array<string, string> the owner token of each task's last run in this process */
    private array $owners = [];

    public function create(Event $event): bool
    {
        $lock = $this->lockOf($event);
        if ($lock === null) {
            return parent::create($event);
        }
        if (!$lock->acquire()) {
            return false;
        }
        $this->owners[$event->mutexName()] = $lock->owner();
        if ($event->runInBackground) {
            // The run ends in `schedule:finish`, another process, which inherits this.
            $_ENV[self::variable($event)] = $lock->owner();
        }
        return true;
    }

    public function exists(Event $event): bool
    {
        return $this->lockOf($event)?->isLocked() ?? parent::exists($event);
    }

    public function forget(Event $event): void
    {
        $owner = $this->owners[$event->mutexName()] ?? (getenv(self::variable($event)) ?: null);
        $lock = $this->lockOf($event, $owner);
        if ($lock === null) {
            parent::forget($event);
        } elseif ($owner !== null) {
            $lock->release();
        } else {
            $lock->forceRelease(); // `schedule:clear-cache`, or a run whose environment sudo has cleared
        }
    }

    private static function variable(Event $event): string
    {
        return 'DIBS_MUTEX_' . sha1($event->mutexName());
    }

    private function lockOf(Event $event, ?string $owner = null): ?CacheLock
    {
        $store = $this->cache->store($this->store)->getStore();
        return $store instanceof CacheStore ? $store->lock($event->mutexName(), $event->expiresAt * 60, $owner) : null;
    }
}
