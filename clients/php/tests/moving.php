<?php

declare(strict_types=1);

use Dibs\{BusyException, Client, InvalidException, Name, UnavailableException};
use Dibs\Legacy\{NamedLocks, RecordLocks};
use Dibs\Tests\Old;

require __DIR__ . '/support.php';

/** The shop's own test, on two web servers that each run the old classes or the new. */
function testShop(string $one, string $two): void
{
    $send = fn (string $server, string $action, mixed ...$arguments): Closure
        => spawn(__DIR__ . '/shop.php', $server, $action, json_encode($arguments));
    $ask = fn (mixed ...$request): string => $send(...$request)();
    $redis = redis();

    foreach ([9 => 7, 10 => '7', 11 => 'ada'] as $order => $user) {
        same('free', $ask($two, 'status', $order));
        same('yours', $ask($one, 'open', $order, $user, 300));
        same('yours', $ask($two, 'open', $order, $user, 500));
        same('yours', $ask($one, 'open', $order, $user, 1));
        same(true, $redis->ttl("str_exlock_audit_narrator_$order") > 400);
        same("$user opened audit_narrator $order just now", $ask($two, 'open', $order, 3, 300));
        same(['refused', 'refused'], [$ask($two, 'save', $order, 3, 'wrong'), $ask($two, 'close', $order, 3)]);
        same(['saved', 'right'], [$ask($two, 'save', $order, $user, 'right'), $redis->get("text:$order")]);
        same(['closed', 'closed'], [$ask($two, 'close', $order, $user), $ask($one, 'close', $order, $user)]);
        same(['refused', 'yours'], [$ask($one, 'save', $order, $user, 'late'), $ask($one, 'open', $order, 3, 900)]);
    }

    same('started', $ask($one, 'start export', 9));
    same(['running', 'running'], [$ask($one, 'start export', 9), $ask($two, 'start export', 9)]);
    same(['ended', 'not running'], [$ask($two, 'end export', 9), $ask($one, 'end export', 9)]);

    $sellers = array_map(fn (string $server): Closure => $send($server, 'sell', 5), [$one, $two, $one, $two]);
    same(array_fill(0, 4, 'sold'), array_map(fn (Closure $seller): string => $seller(), $sellers));
    same('20', $redis->get('sold'));
}

$cases['the shop works before the move'] = fn () => testShop('old', 'old');
$cases['the shop works half moved'] = fn () => testShop('old', 'moved');
$cases['the shop works with the other half moved'] = fn () => testShop('moved', 'old');
$cases['the shop works after the move'] = fn () => testShop('moved', 'moved');

$cases['an outage throws, and is never busy or free'] = function (Client $dibs): void {
    [$records, $named] = [new RecordLocks($dibs), new NamedLocks($dibs)];
    $named->lock('lock_1');
    cutOff();
    foreach (['lockEx', 'unlockEx', 'isHoldLock', 'getLockInfo', 'lock', 'unlock'] as $method) {
        throws(UnavailableException::class, fn () => $records->$method('order', 9, 3));
    }
    throws(UnavailableException::class, fn () => $named->lock('lock_2', retry: 1));
    throws(UnavailableException::class, fn () => $named->unlock('lock_1'));
};

$cases['nothing is granted where the old classes do not look'] = function (Client $dibs): void {
    $old = new Old\RecordLocks(redis());
    same([true, true], [$old->lockEx('order', 9, 3), $old->lock('job', 1)]);
    $withoutFlag = client(getenv('DIBS_URL') . '/../own');
    $calls = [
        fn () => (new RecordLocks($withoutFlag))->lockEx('order', 9, 4),
        fn () => (new RecordLocks($withoutFlag))->lock('job', 1),
        fn () => (new NamedLocks($withoutFlag))->lock('lock_1'),
        fn () => (new NamedLocks($dibs))->lock('undeclared'),
        fn () => $withoutFlag->claim(RecordLocks::name('order', 9), 4),
        fn () => (new RecordLocks($withoutFlag))->getLockInfo('order', 9),
        fn () => $dibs->claim(Name::record('order', 9), 4),
        fn () => $dibs->claim(Name::php('order', 9), 4),
        fn () => $dibs->tryAcquire(Name::php('job', 1)),
    ];
    foreach ($calls as $call) {
        same('name', throws(InvalidException::class, $call)->field);
    }
    throws(BusyException::class, fn () => $dibs->claim(RecordLocks::name('order', 9), 4));
    same([], redis()->keys('dibs:lock:*'));
};

$cases['a routine unlock is a release, and no break'] = function (Client $dibs): void {
    same([true, true], [(new RecordLocks($dibs))->lock('job', 1), (new RecordLocks(client()))->unlock('job', 1)]);
    same(['released'], outcomes('str_lock_job_1'));
};

$cases["the claim of a user's edit page is that user's, in old code and new"] = function (Client $dibs): void {
    foreach ([9 => new RecordLocks($dibs), 10 => new Old\RecordLocks(redis())] as $id => $records) {
        $page = [RecordLocks::name('order', $id), 'ada'];
        $fence = $dibs->claim(...$page, tab: 'one')->fence;
        same([true, false], [$records->isHoldLock('order', $id, 'ada'), $records->isHoldLock('order', $id, 'sam')]);
        same([true, false], [$records->lockEx('order', $id, 'ada', 900), $records->lockEx('order', $id, 'sam')]);
        same(true, $dibs->check(...$page, fence: $fence, tab: 'one')->left > 800);
        same([false, true], [$records->unlockEx('order', $id, 'sam'), $records->unlockEx('order', $id, 'ada')]);
        same(false, $records->getLockInfo('order', $id));
    }
};

$cases['the faults of the old classes are gone'] = function (Client $dibs): void {
    $records = new RecordLocks($dibs);
    foreach (["o'brien", 'a\\b', 'a/b', '"]]--', '007', 9007199254740993] as $text) {
        same(true, $records->lockEx('order', $text, $text));
        same($text, $records->getLockInfo('order', $text)->uid);
    }
    same(false, $records->unlockEx('order', 9007199254740993, 9007199254740992));
    same([true, true], [$records->lockEx('order', 1, 3), $records->isHoldLock('order', 1, '3')]);
    foreach ([['order', 2, 3, 0], ['order', 2, '', 60], ['order', '', 3, 60], ['', 2, 3, 60]] as $arguments) {
        throws(InvalidException::class, fn () => $records->lockEx(...$arguments));
    }
    same(true, $records->lock('order', 3, 1.5));
    eventually(fn () => $records->lock('order', 3));
};

$cases['a named lock is freed only by the object that took it, while it has it'] = function (Client $dibs): void {
    [$one, $two] = [new NamedLocks($dibs), new NamedLocks($dibs, sleepUnit: 1e-6)];
    same([true, false], [$one->lock('lock_1'), $one->lock('lock_1', 30, 0)]);
    same([false, false], [$two->lock('lock_1', 30, 2, 50_000), $two->unlock('lock_1')]);
    same([true, false], [$one->unlock('lock_1'), $one->unlock('lock_1')]);
    same([true, true], [$one->lock('lock_1', 0.2), $two->lock('lock_1', 60, 600, 50_000)]);
    same([false, true], [$one->unlock('lock_1'), $two->unlock('lock_1')]);
};

$cases['a named lock has the old defaults, and waits for longer than one request may'] = function (Client $dibs): void {
    [$old, $new] = [new Old\NamedLocks(redis(), 'token'), new NamedLocks($dibs)];
    same([true, false], [$new->lock(), $old->lock(retry: 0)]);
    same(true, redis()->ttl('lock') <= 30);
    same([true, true, false], [$new->unlock(), $old->lock(exp: 1), $new->unlock()]);
    same(true, $new->lock('lock', 30, 3600));
};

$cases['getLockInfo gives what the old class gives'] = function (Client $dibs): void {
    $info = function (object $records, int|string $id, int|string $uid): array {
        same([false, true], [$records->getLockInfo('order', $id), $records->lockEx('order', $id, $uid)]);
        $info = $records->getLockInfo('order', $id);
        same([true, true], [is_int($info->localTime), abs($info->localTime - time()) < 60]);
        $records->unlockEx('order', $id, $uid);
        return [$info::class, ['localTime' => 0] + (array) $info];
    };
    foreach ([[9, 3], ['9', '3'], ['a', 'ada'], [9, '007'], [9, -1]] as $call) {
        same($info(new Old\RecordLocks(redis()), ...$call), $info(new RecordLocks($dibs), ...$call));
    }
};

run($cases, $argv[1]);
