<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\{BusyException, Client, Fit, Service, Work};
use Illuminate\Cache\Lock;
use Illuminate\Contracts\Cache\LockTimeoutException;

/** What Cache::lock() gives: a claim whose owner is Laravel's owner token. */
final class CacheLock extends Lock
{
    // Laravel's token, as the service has it.
    private readonly string $holder;

    public function __construct(private readonly Client $dibs, string $name, float $seconds, ?string $owner)
    {
        parent::__construct(Fit::name($name), $seconds, $owner);
        $this->holder = Fit::owner($this->owner);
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

    /** Sets the time left, to more or to less. It is false if the lock is not this owner's. */
    public function refresh(mixed $seconds = null): bool
    {
        $ttl = self::ttl((float) ($seconds ?? $this->seconds));
        return $this->dibs->service->expire($this->name, $this->holder, $ttl);
    }

    public function release(): bool
    {
        // Without the fence, the release of a free lock would count as one.
        $hold = $this->dibs->service->claimOf($this->name, $this->holder);
        return $hold !== null && $this->dibs->service->release($this->name, $this->holder, $hold->fence);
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

    public function isOwnedByCurrentProcess(): bool
    {
        return $this->isOwnedBy($this->owner);
    }

    public function isOwnedBy(mixed $owner): bool
    {
        return $this->getCurrentOwner() === ($owner === null ? null : Fit::owner((string) $owner));
    }

    protected function getCurrentOwner(): ?string
    {
        return $this->dibs->get($this->name)->holders[0]->owner ?? null;
    }

    /** To Laravel, 0 seconds means for ever. */
    private static function ttl(float $seconds): float
    {
        return Fit::ttl($seconds > 0 ? $seconds : INF);
    }

    private function take(float $wait): bool
    {
        $ttl = self::ttl($this->seconds);
        // With a new tab the same owner is refused a second time, as by Laravel's own locks.
        $tab = Service::newTab();
        try {
            $this->dibs->claim($this->name, $this->holder, $ttl, $wait, $tab, ownerName: Service::process());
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
