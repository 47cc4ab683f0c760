<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Illuminate\Console\Scheduling\{CacheEventMutex, Event};

/**
 * Makes the scheduler's withoutOverlapping() a lock of the dibs store. Laravel 8 would
 * keep it as a cached value. With any other store this changes nothing.
 */
final class EventMutex extends CacheEventMutex
{
    /** @var array<string, CacheLock> */
    private array $taken = [];

    public function create(Event $event): bool
    {
        $lock = $this->lockOf($event);
        if ($lock === null) {
            return parent::create($event);
        }
        $granted = $lock->acquire();
        if ($granted) {
            $this->taken[$event->mutexName()] = $lock;
        }
        return $granted;
    }

    public function exists(Event $event): bool
    {
        return $this->lockOf($event)?->isLocked() ?? parent::exists($event);
    }

    public function forget(Event $event): void
    {
        $lock = $this->lockOf($event);
        if ($lock === null) {
            parent::forget($event);
        } elseif (isset($this->taken[$event->mutexName()])) {
            // Laravel forgets a second time at shutdown, when the lock may be the next run's.
            $this->taken[$event->mutexName()]->release();
        } else {
            $lock->forceRelease(); // a run in the background ends in another process
        }
    }

    private function lockOf(Event $event): ?CacheLock
    {
        $store = $this->cache->store($this->store)->getStore();
        return $store instanceof CacheStore ? $store->lock($event->mutexName(), $event->expiresAt * 60) : null;
    }
}
