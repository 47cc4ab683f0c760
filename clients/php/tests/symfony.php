<?php

declare(strict_types=1);

use Dibs\{Client, UnavailableException};
use Dibs\Symfony\LockStore;
use Symfony\Component\Lock\Exception\{LockAcquiringException, LockConflictedException};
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
    foreach ([[null, 300], [60, 60], [1000, 1000]] as [$ttl, $want]) {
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

$cases['an outage is an exception, and never a busy lock'] = function (): void {
    cutOff();
    $failure = throws(LockAcquiringException::class, fn () => factory()->createLock('report')->acquire());
    same(UnavailableException::class, $failure->getPrevious()::class);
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
