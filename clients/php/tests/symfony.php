<?php

declare(strict_types=1);

use Dibs\{Client, UnavailableException};
use Dibs\Symfony\LockStore;
use Symfony\Component\Lock\Exception\{InvalidTtlException, LockAcquiringException, LockConflictedException};
use Symfony\Component\Lock\Exception\{LockExpiredException, LockReleasingException, LockStorageException};
use Symfony\Component\Lock\{Key, LockFactory};

require __DIR__ . '/support.php';
require 'Symfony/Component/Lock/autoload.php';

function factory(): LockFactory
{
    return new LockFactory(new LockStore(client()));
}

$cases['one lock object has a resource at a time'] = function (Client $dibs): void {
    [$one, $two] = [factory()->createLock('report'), factory()->createLock('report')];
    same([true, true, false, false], [$one->acquire(), $one->acquire(), $two->acquire(), $two->acquireRead()]);
    $two->release();
    same([true, false], [$one->isAcquired(), $two->isAcquired()]);
    same('php:' . gethostname() . ':' . getmypid(), $dibs->get('report')->holders[0]->owner);
    $one->release();
    same(true, $two->acquire());
    unset($two);
    same([], $dibs->get('report')->holders);
};

$cases['a lock lasts for its TTL, long or short'] = function (Client $dibs): void {
    foreach ([[null, 300], [60, 60], [1000, 1000], [31 * 86400, 31 * 86400], [INF, 115 * 86400]] as [$ttl, $want]) {
        $lock = factory()->createLock("report $want", $ttl);
        $lock->acquire();
        foreach ([$dibs->get("report $want")->holders[0]->left, $lock->getRemainingLifetime()] as $left) {
            same(true, $left <= $want && $left > $want - 40);
        }
    }
    same(['released', 'released'], outcomes('report 60')); // the swap for a shorter hold is no loss
    $lock->refresh(2);
    eventually(fn () => !$lock->isAcquired());
    same(true, $lock->isExpired());
    throws(LockConflictedException::class, fn () => $lock->refresh());
};

$cases['blocking callers are served in order, however short the waits that the service allows'] = function (): void {
    $lock = factory()->createLock('report');
    $lock->acquire();
    foreach (['first', 'second'] as $place => $who) {
        $waiters[] = spawn(__FILE__, '--wait', $who);
        eventually(fn () => client()->get('report')->waiting > $place);
    }
    $lock->refresh(100);
    $lock->release();
    array_map(fn (Closure $waiter) => $waiter(), $waiters);
    same(['first', 'second'], redis()->lRange('served', 0, -1));
};

$cases['a serialized key holds the lock in another process'] = function (Client $dibs): void {
    $key = new Key('report');
    factory()->createLockFromKey($key, 300, autoRelease: false)->acquire();
    same('released', spawn(__FILE__, '--release', base64_encode(serialize($key)))());
    same([], $dibs->get('report')->holders);
};

$cases['a key whose time is up holds nothing, and says so'] = function (Client $dibs): void {
    $store = new LockStore($dibs);
    $key = new Key('report');
    $store->save($key);
    throws(LockExpiredException::class, fn () => $store->putOffExpiration($key, 1e-6));
    throws(LockExpiredException::class, fn () => $store->save($key));
    same([], $dibs->get('report')->holders);
    throws(InvalidTtlException::class, fn () => new LockStore($dibs, 0));
};

$cases['any string names a resource'] = function (): void {
    $names = ['', "a\nb", "a\nc", "\xff", "\xfe", str_repeat('é', 300), str_repeat('é', 300) . 'x'];
    $locks = array_map(factory()->createLock(...), $names);
    foreach ($names as $i => $name) {
        same([true, false], [$locks[$i]->acquire(), factory()->createLock($name)->acquire()]);
    }
};

$cases["an outage is an exception of Symfony's, and never a busy lock"] = function (): void {
    $lock = factory()->createLock('report', autoRelease: false);
    $lock->acquire();
    cutOff();
    $failure = throws(LockStorageException::class, $lock->isAcquired(...));
    same(UnavailableException::class, $failure->getPrevious()::class);
    throws(LockAcquiringException::class, $lock->refresh(...));
    throws(LockReleasingException::class, $lock->release(...));
    throws(LockAcquiringException::class, factory()->createLock('other')->acquire(...));
};

if ($argv[1] === '--wait') {
    $lock = factory()->createLock('report', 60);
    $lock->acquire(true);
    redis()->rPush('served', $argv[2]);
} elseif ($argv[1] === '--release') {
    $lock = factory()->createLockFromKey(unserialize(base64_decode($argv[2])));
    echo $lock->isAcquired() ? 'released' : 'not held';
    $lock->release();
} else {
    run($cases, $argv[1]);
}
