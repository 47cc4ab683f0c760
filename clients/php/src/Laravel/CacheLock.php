<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\{BusyException, Client, Hold, Service, Waiting, Work};
use Illuminate\Cache\Lock;
use Illuminate\Contracts\Cache\LockTimeoutException;

/** What Cache::lock() gives: a claim whose owner is Laravel's owner token. */
final class CacheLock extends Lock
{
    // Laravel's 0 seconds means for ever, and this is the longest that dibs holds anything.
    private const LONGEST_TTL = 30 * 86400;

    private ?int $fence = null;

    public function __construct(private readonly Client $dibs, string $name, float $seconds, int|string|null $owner)
    {
        parent::__construct($name, $seconds, $owner === null ? null : (string) $owner);
    }

    public function acquire(): bool
    {
        return $this->take(0);
    }

    /**
     * Waits in the lock's queue, where Laravel's own locks ask again and again.
     *
     * @throws LockTimeoutException
     */
    public function block(mixed $seconds, mixed $callback = null): mixed
    {
        if (!$this->take((float) $seconds)) {
            throw new LockTimeoutException();
        }
        return $this->run($callback);
    }

    public function get(mixed $callback = null): mixed
    {
        return $this->acquire() ? $this->run($callback) : false;
    }

    public function release(): bool
    {
        $service = $this->dibs->service;
        $fence = $this->fence ?? $service->claimOf($this->name, $this->owner)?->fence;
        $freed = $fence !== null && $service->release($this->name, $this->owner, $fence);
        $this->fence = null;
        return $freed;
    }

    public function forceRelease(): void
    {
        $this->dibs->service->unlock($this->name);
    }

    /** Says whether anyone has the lock, without taking it. */
    public function isLocked(): bool
    {
        return $this->dibs->get($this->name)->holders !== [];
    }

    protected function getCurrentOwner(): ?string
    {
        return $this->dibs->get($this->name)->holders[0]->owner ?? null;
    }

    private function take(float $wait): bool
    {
        $ttl = $this->seconds > 0 ? $this->seconds : self::LONGEST_TTL;
        // With a new tab the same owner is refused a second time, as by Laravel's own locks.
        $tab = Service::newTab();
        $ask = fn (float $wait): Hold
            => $this->dibs->claim($this->name, $this->owner, $ttl, $wait, $tab, ownerName: Service::process());
        try {
            $this->fence = Waiting::upTo($wait, $ask)->fence;
            return true;
        } catch (BusyException) {
            return false;
        }
    }

    private function run(mixed $callback): mixed
    {
        return is_callable($callback) ? Work::then($callback, $this->release(...)) : true;
    }
}
