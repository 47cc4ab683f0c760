<?php

declare(strict_types=1);

namespace Dibs\Symfony;

use Dibs\{BusyException, Client, Hold, Input, LostException, Service, Waiting};
use Symfony\Component\Lock\BlockingStoreInterface;
use Symfony\Component\Lock\Exception\LockConflictedException;
use Symfony\Component\Lock\Key;

/** A store for Symfony's Lock component. A blocking acquire() waits in the lock's queue. */
final class LockStore implements BlockingStoreInterface
{
    /** @param float $initialTtl the seconds that a lock lasts if it was made with no TTL */
    public function __construct(private readonly Client $dibs, private readonly float $initialTtl = 300)
    {
        Input::milliseconds('initialTtl', $initialTtl, 0.1);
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
        [$owner, $tab] = self::holder($key);
        $body = ['name' => (string) $key, 'tab' => $tab, 'ttl_ms' => Input::milliseconds('ttl', $ttl, 0.1)];
        $key->reduceLifetime($ttl);
        try {
            $this->dibs->service->hold('php/expire', $body, $owner);
        } catch (LostException $lost) {
            throw new LockConflictedException($lost->getMessage(), 0, $lost);
        }
    }

    public function delete(Key $key): void
    {
        [$owner, $tab] = self::holder($key);
        try {
            $this->dibs->release((string) $key, $owner, tab: $tab);
        } catch (LostException) {
            // It is another's now, and Symfony asks only that it not be ours.
        }
    }

    public function exists(Key $key): bool
    {
        [$owner, $tab] = self::holder($key);
        return $this->dibs->holds((string) $key, $owner, tab: $tab);
    }

    private function take(Key $key, float $wait): void
    {
        [$owner, $tab] = self::holder($key);
        $ask = fn (float $wait): Hold => $this->dibs->claim((string) $key, $owner, $this->initialTtl, $wait, $tab);
        try {
            $key->reduceLifetime((float) Waiting::upTo($wait, $ask)->left);
        } catch (BusyException $busy) {
            throw new LockConflictedException($busy->getMessage(), 0, $busy);
        }
    }

    /**
     * The key carries its holder, so a serialized key holds the lock in another process.
     *
     * @return array{string, string} an owner and a tab
     */
    private static function holder(Key $key): array
    {
        if (!$key->hasState(self::class)) {
            $key->setState(self::class, [Service::process(), Service::newTab()]);
        }
        return $key->getState(self::class);
    }
}
