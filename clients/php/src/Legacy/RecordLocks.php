<?php

declare(strict_types=1);

namespace Dibs\Legacy;

use Dibs\{BusyException, Client, Input, Service};

/**
 * Stands in for the old class of owner locks and plain locks, on the same keys.
 * It needs `dibs serve --php`. False always means "another has it": an outage throws.
 */
final class RecordLocks
{
    public function __construct(private readonly Client $dibs)
    {
    }

    /** The name of an owner lock, for a <dibs-claim> element or a call of the client. */
    public static function name(string $biz, int|string $id): string
    {
        return self::key('str_exlock_', $biz, $id);
    }

    /** Takes a record for a user. If it is theirs already, its TTL only grows. */
    public function lockEx(string $biz, int|string $id, int|string $uid, float $ttl = 60): bool
    {
        $body = [
            'name' => self::name($biz, $id),
            'ttl_ms' => Input::milliseconds('ttl', $ttl, 0.1),
            'numeric' => is_int($uid), // the old class tells 3 from "3"
        ];
        // The service gives every owner as text. A name that repeats it tells getLockInfo() that it was a string.
        return $this->take('php/lock-ex', $body, $uid, is_string($uid) ? $uid : '');
    }

    /** Frees the user's record. It succeeds on a free one too. */
    public function unlockEx(string $biz, int|string $id, int|string $uid): bool
    {
        return $this->dibs->service->release(self::name($biz, $id), $uid);
    }

    public function isHoldLock(string $biz, int|string $id, int|string $uid): bool
    {
        return $this->dibs->service->claimOf(self::name($biz, $id), $uid) !== null;
    }

    /**
     * Says who has a record and since when, or gives false.
     *
     * @return false|object{uid: int|string|null, localTime: ?int, recordID: int|string, biz: string}&\stdClass
     */
    public function getLockInfo(string $biz, int|string $id): \stdClass|false
    {
        $hold = $this->dibs->get(self::name($biz, $id))->holders[0] ?? null;
        if ($hold === null) {
            return false;
        }
        $numeric = (string) (int) $hold->owner === $hold->owner && $hold->ownerName !== $hold->owner;
        return (object) [
            'localTime' => $hold->since?->getTimestamp(),
            'uid' => $numeric ? (int) $hold->owner : $hold->owner,
            'recordID' => $id,
            'biz' => $biz,
        ];
    }

    /** Takes a plain lock, unless anyone has it, this process included. */
    public function lock(string $biz, int|string $id, float $ttl = 60): bool
    {
        $body = [
            'name' => self::key('str_lock_', $biz, $id),
            'ttl_ms' => Input::milliseconds('ttl', $ttl, 0.1),
            'tab' => Service::newTab(),
        ];
        return $this->take('php/lock', $body, Service::process());
    }

    /** Frees a plain lock, whoever took it, and says whether it was held. */
    public function unlock(string $biz, int|string $id): bool
    {
        return $this->dibs->service->unlock(self::key('str_lock_', $biz, $id));
    }

    /** @param array<string, mixed> $body */
    private function take(string $path, array $body, int|string $owner, string $ownerName = ''): bool
    {
        try {
            $this->dibs->service->hold($path, $body, $owner, $ownerName);
            return true;
        } catch (BusyException) {
            return false;
        }
    }

    private static function key(string $prefix, string $biz, int|string $id): string
    {
        return $prefix . Input::label('biz', $biz, 512) . '_' . Input::label('id', $id, 512);
    }
}
