<?php

declare(strict_types=1);

namespace Dibs\Symfony;

use Dibs\{BusyException, Client, DibsException, Fit, Hold, LostException, Service};
use Symfony\Component\Lock\{BlockingStoreInterface, Key};
use Symfony\Component\Lock\Exception\{InvalidTtlException, LockConflictedException, LockStorageException};
use Symfony\Component\Lock\Store\ExpiringStoreTrait;

/** A store for Symfony's Lock component. A blocking acquire() waits in the lock's queue. */
final class LockStore implements BlockingStoreInterface
{
    use ExpiringStoreTrait;

    /** @param float $initialTtl the seconds that a lock lasts if it was made with no TTL */
    public function __construct(private readonly Client $dibs, private readonly float $initialTtl = 300)
    {
        if (!($initialTtl > 0)) {
            throw new InvalidTtlException('initialTtl must be above 0, got ' . var_export($initialTtl, true));
        }
    }

    public function save(Key $key): void
    {
        $this->take($key, 0);
    }

    public function waitAndSave(Key $key): void
    {
        $this->take($key, INF);
    }

    public function putOffExpiration(Key $key, float $ttl): void
    {
        $key->reduceLifetime(min($ttl, Fit::ttl($ttl)));
        $expire = fn (string $name, string $owner, string $tab): bool
            => $this->dibs->service->expire($name, $owner, Fit::ttl($ttl), $tab);
        if (!self::call($key, $expire)) {
            throw new LockConflictedException("The lock \"$key\" has run out, or is not this key's.");
        }
        $this->checkNotExpired($key);
    }

    public function delete(Key $key): void
    {
        self::call($key, function (string $name, string $owner, string $tab): void {
            try {
                $this->dibs->release($name, $owner, tab: $tab);
            } catch (LostException) {
                // It is another's, and Symfony asks only that it not be ours.
            }
        });
    }

    public function exists(Key $key): bool
    {
        return self::call($key, fn (string $name, string $owner, string $tab): bool
            => $this->dibs->holds($name, $owner, tab: $tab));
    }

    private function take(Key $key, float $wait): void
    {
        $ttl = Fit::ttl($this->initialTtl);
        $hold = self::call($key, fn (string $name, string $owner, string $tab): Hold
            => $this->dibs->claim($name, $owner, $ttl, $wait, $tab));
        $key->reduceLifetime(min((float) $hold->left, $this->initialTtl));
        $this->checkNotExpired($key);
    }

    /**
     * Makes a call as the key's holder, and throws only Symfony's exceptions. The key carries its
     * holder, so a serialized key holds the lock in another process.
     *
     * @template T
     * @param \Closure(string, string, string): T $call takes the lock's name, an owner and a tab
     * @return T
     */
    private static function call(Key $key, \Closure $call): mixed
    {
        if (!$key->hasState(self::class)) {
            $key->setState(self::class, [Service::process(), Service::newTab()]);
        }
        try {
            return $call(Fit::name((string) $key), ...$key->getState(self::class));
        } catch (BusyException $busy) {
            throw new LockConflictedException($busy->getMessage(), 0, $busy);
        } catch (DibsException $failure) {
            throw new LockStorageException($failure->getMessage(), 0, $failure);
        }
    }
}
