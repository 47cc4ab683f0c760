<?php

// The cases that php_test.go runs, each against a service and a Redis of its own.

declare(strict_types=1);

use Dibs\{BusyException, DeniedException, DibsException, InvalidException, LostException, UnavailableException};
use Dibs\{Client, Name, Role};

require __DIR__ . '/support.php';

$cases['the owner lock walk-through'] = function (Client $dibs): void {
    $name = Name::php('audit_narrator', 9);
    same([], $dibs->get($name)->holders);
    same(false, $dibs->holds($name, 'A'));
    $dibs->release($name, 'A');

    $first = $dibs->claim($name, 'A', 300, note: 'checking', ownerName: 'Ada');
    $again = $dibs->claim($name, 'A', 500);
    same([$first->fence, true], [$again->fence, $again->left > 400]);
    same(true, $dibs->claim($name, 'A', 1)->left > 400);
    foreach ([2, 3] as $other) {
        $busy = throws(BusyException::class, fn () => $dibs->claim($name, $other));
        same(['A', 'Ada', false], [$busy->holders[0]->owner, $busy->holders[0]->ownerName, $busy->elsewhere]);
    }
    same('A', throws(LostException::class, fn () => $dibs->release($name, 3))->holders[0]->owner);
    same([true, false], [$dibs->holds($name, 'A'), $dibs->holds($name, 3)]);
    $seen = $dibs->get($name)->holders[0];
    same(['audit_narrator_9', 'A', 'checking'], [$seen->name, $seen->owner, $seen->note]);
    same($first->since->format('U.v'), $seen->since->format('U.v'));
    same(true, abs(time() - $seen->since->getTimestamp()) < 300);

    $dibs->release($name, 'A');
    same(true, $dibs->claim($name, 3, 900)->fence > $first->fence);
};

$cases['a plain lock refuses its own taker, and anyone can break it'] = function (Client $dibs): void {
    $dibs->forceBreak('job_1');
    $lease = $dibs->tryAcquire('job_1', 60);
    throws(BusyException::class, fn () => $dibs->tryAcquire('job_1'));
    $dibs->forceBreak('job_1', 'stuck', by: 7);
    $lost = throws(LostException::class, fn () => $lease->renew());
    same(['7', 'stuck'], [$lost->takenBy, $lost->reason]);
    same([], $dibs->get('job_1')->holders);
};

$cases['a named lock is freed only by the lease that took it'] = function (Client $dibs): void {
    $first = $dibs->acquire('lock_1', wait: 5);
    throws(BusyException::class, fn () => $dibs->acquire('lock_1', wait: 0.2));
    same(true, $first->renew(100)->left > 50);
    $first->release();
    throws(LostException::class, fn () => $first->release());
    $second = $dibs->tryAcquire('lock_1');
    throws(LostException::class, fn () => $first->release());
    same($second->fence, $dibs->get('lock_1')->holders[0]->fence);
};

$cases['a second process waits its turn'] = function (Client $dibs): void {
    $held = $dibs->claim('lock_1', 'first');
    $second = spawn(__DIR__ . '/waiter.php');
    eventually(fn () => $dibs->renew('lock_1', 'first')->waiters !== []);
    same('second', $dibs->get('lock_1')->waiters[0]->note);
    $dibs->release('lock_1', 'first');
    same(true, (int) $second() > $held->fence);
};

$cases['a wait may outlast the timeout'] = function (Client $dibs): void {
    $old = $dibs->tryAcquire('slow', ttl: 1);
    same(true, client(timeout: 0.5)->acquire('slow', wait: 30)->fence > $old->fence);
};

$cases['quotes and backslashes stay text'] = function (Client $dibs): void {
    foreach (["o'brien", 'a\\b', '"]]--', '订单 a+b&c=%20#', '0'] as $text) {
        $dibs->claim($text, $text, note: "$text\n");
        $hold = $dibs->get($text)->holders[0];
        same([$text, $text, "$text\n"], [$hold->name, $hold->owner, $hold->note]);
    }
};

$cases['no two records share a name'] = function (): void {
    same('a_b_c', Name::php('a_b', 'c'));
    same('id', throws(InvalidException::class, fn () => Name::php('a', 'b_c'))->field);
    same(['a%2Fb/c', 'a/b/c'], [Name::record('a/b', 'c'), Name::record('a', 'b/c')]);
    same('a%252Fb/9', Name::record('a%2Fb', 9));
};

$cases['owners are text, to the last digit'] = function (Client $dibs): void {
    same($dibs->claim('a', 3)->fence, $dibs->claim('a', '3')->fence);
    same('9007199254740993', $dibs->claim('b', 9007199254740993)->owner);
    throws(LostException::class, fn () => $dibs->release('b', 9007199254740992));
};

$cases['bad input is invalid, and writes nothing'] = function (Client $dibs): void {
    foreach ([0, -1, 0.0005, 1e18, NAN, INF] as $ttl) {
        same('ttl', throws(InvalidException::class, fn () => $dibs->claim('a', 1, $ttl))->field);
    }
    $calls = [
        ['name', fn () => $dibs->claim('', 1)],
        ['name', fn () => $dibs->claim("\xff", 1)],
        ['name', fn () => $dibs->get('')],
        ['owner', fn () => $dibs->claim('a', '')],
        ['owner', fn () => $dibs->claim('a', "1\n")],
        ['note', fn () => $dibs->claim('a', 1, note: str_repeat('x', 1025))],
        ['wait', fn () => $dibs->acquire('a', -1)],
        ['names', fn () => $dibs->claimAll([], 1)],
        ['fence', fn () => $dibs->release('a', 1, fence: '')],
        ['fence', fn () => $dibs->check('a', 1, fence: '12abc')],
        ['prefixes', fn () => $dibs->token(1, prefixes: [''])],
        ['secret', fn () => client(secret: 'short')],
        ['url', fn () => client('redis://127.0.0.1')],
    ];
    foreach ($calls as [$field, $call]) {
        same($field, throws(InvalidException::class, $call)->field);
    }
    same([], iterator_to_array($dibs->list()));
};

$cases['a fractional TTL runs out, and a renewal does not take the record again'] = function (Client $dibs): void {
    $hold = $dibs->claim('a', 1, 1.5);
    same(true, $hold->left <= 1.5);
    eventually(fn () => $dibs->get('a')->holders === []);
    throws(LostException::class, fn () => $dibs->renew('a', 1));
    same([], $dibs->get('a')->holders);
};

$cases['the owner of an old key with no TTL is let in'] = function (Client $dibs): void {
    redis()->set('str_exlock_old_1', '{"localTime":1798691137,"uid":3}');
    $old = $dibs->get('str_exlock_old_1')->holders[0];
    same(['3', null, null, 1798691137], [$old->owner, $old->fence, $old->left, $old->since->getTimestamp()]);
    throws(BusyException::class, fn () => $dibs->claim('str_exlock_old_1', 4));
    same(true, $dibs->claim('str_exlock_old_1', 3)->fence > 0);
};

$cases['an outage is never busy or lost'] = function (): void {
    throws(UnavailableException::class, fn () => client(getenv('DIBS_CLOSED_URL'))->holds('a', 1));
    throws(UnavailableException::class, fn () => client(getenv('DIBS_NO_REDIS_URL'))->claim('a', 1));
    throws(UnavailableException::class, fn () => client(getenv('DIBS_URL') . '/../other')->claim('a', 1));
    throws(DeniedException::class, fn () => client(secret: str_repeat('x', 32))->claim('a', 1));
};

$cases['a take-over says who and why'] = function (Client $dibs): void {
    $old = $dibs->claim('order/9', 1, tab: 'one');
    same(true, throws(BusyException::class, fn () => $dibs->claim('order/9', 1, tab: 'two'))->elsewhere);
    same($old->fence, $dibs->check('order/9', 1, (string) $old->fence, 'one')->fence);
    $new = $dibs->takeOver('order/9', 2, $old->fence, 'urgent', ownerName: 'Sam');
    $lost = throws(LostException::class, fn () => $dibs->check('order/9', 1, $old->fence, 'one'));
    same(['2', 'Sam', 'urgent'], [$lost->takenBy, $lost->takenByName, $lost->reason]);
    throws(LostException::class, fn () => $dibs->break('order/9', $old->fence));
    $dibs->break('order/9', $new->fence);
    same(false, $dibs->holds('order/9', 2));
};

$cases['handlers that check the fence, as the first version advised, save a record'] = function (Client $dibs): void {
    function raiseFenceAndRead(int $id, int $fence): array
    {
        same(9, $id);
        $GLOBALS['row']['fence'] = $fence;
        return $GLOBALS['row'];
    }

    function writeIfFence(int $id, int $fence, string $note): void
    {
        same([9, $GLOBALS['row']['fence']], [$id, $fence]);
        $GLOBALS['row']['note'] = $note;
    }

    $GLOBALS['row'] = ['fence' => 0, 'note' => 'old'];
    $userId = 7;
    $fence = $dibs->claim('order/9', $userId, tab: 'one')->fence;
    $_POST = ['dibs_fence' => "$fence", 'dibs_tab' => 'one', 'note' => "two\r\nlines"];

    $hold = $dibs->check('order/9', $userId, $_POST['dibs_fence'] ?? '', $_POST['dibs_tab'] ?? '');
    same('old', raiseFenceAndRead(9, $hold->fence)['note']);

    $claim = ['order/9', $userId, $_POST['dibs_fence'] ?? '', $_POST['dibs_tab'] ?? ''];
    $hold = $dibs->check(...$claim);
    writeIfFence(9, $hold->fence, str_replace("\r\n", "\n", $_POST['note']));
    $dibs->release(...$claim);
    same(["two\nlines", []], [$GLOBALS['row']['note'], $dibs->get('order/9')->holders]);
};

$cases['several names, and a list of many pages'] = function (Client $dibs): void {
    $dibs->claim('a', 1);
    throws(BusyException::class, fn () => $dibs->claimAll(['b', 'a'], 2));
    same('b', $dibs->claimAny([5 => 'a', 2 => 'b'], 3)->name);
    foreach (array_chunk(range(1, 3000), 1000) as $ids) {
        same(1000, count($dibs->claimAll(array_map(fn (int $id) => Name::record('order', $id), $ids), 4, 600)));
    }
    same(3000, iterator_count($dibs->list('order/')));
    same(['b'], array_column(iterator_to_array($dibs->list(owner: 3)), 'name'));
};

$cases['leases can be shared, or limited'] = function (Client $dibs): void {
    $reader = $dibs->tryAcquire('a', shared: true);
    same(2, $dibs->withLock('a', fn () => count($dibs->get('a')->holders), shared: true));
    throws(BusyException::class, fn () => $dibs->tryAcquire('a'));
    same(['lease', $reader->fence], [$dibs->get('a')->holders[0]->kind, $dibs->get('a')->holders[0]->fence]);
    $dibs->tryAcquire('b', limit: 2);
    $dibs->tryAcquire('b', limit: 2);
    throws(BusyException::class, fn () => $dibs->tryAcquire('b', limit: 2));
};

$cases["a log-out frees the owner's claims, old keys too, and no others"] = function (Client $dibs): void {
    $names = fn (array $holds): array => array_column($holds, 'name');
    $dibs->claim('order/1', 3, tab: 'one');
    $dibs->claim('order/2', 30);
    $dibs->claim('invoice/1', 3);
    redis()->mset(array_fill_keys(['str_exlock_order_9', 'session:3'], '{"localTime":1798691137,"uid":3}'));
    same(['order/1'], $names($dibs->releaseOwner(3, 'order/')));
    same(['invoice/1', 'str_exlock_order_9'], $names($dibs->releaseOwner('3')));
    same([[], true, 1], [$dibs->releaseOwner(3), $dibs->holds('order/2', 30), redis()->exists('session:3')]);
    same('owner', throws(InvalidException::class, fn () => $dibs->releaseOwner(''))->field);
};

$cases['the history says who held a lock, and how that ended'] = function (Client $dibs): void {
    $dibs->break('order/9', $dibs->claim('order/9', 1)->fence, 'gone home', by: 7);
    $dibs->claim('order/9', 2);
    [$lasting, $broken] = iterator_to_array($dibs->history('order/9'));
    same(['2', null, null], [$lasting->hold->owner, $lasting->outcome, $lasting->endedAt]);
    same(['1', 'broken', '7', 'gone home'], [$broken->hold->owner, $broken->outcome, $broken->by, $broken->reason]);
    same(true, $broken->endedAt >= $broken->hold->since);

    $dibs->claimAll(array_map(fn (int $id) => Name::record('invoice', $id), range(1, 250)), 3);
    $dibs->releaseOwner(3);
    same([252, 250], [iterator_count($dibs->history()), iterator_count($dibs->history(prefix: 'invoice/'))]);
    same(1, iterator_count($dibs->history(owner: 1, since: new DateTime('-1 hour', new DateTimeZone('+08:00')))));
    same(0, iterator_count($dibs->history(owner: 1, since: new DateTime('+1 hour'))));
    same('name', throws(InvalidException::class, fn () => $dibs->history('')->current())->field);
};

$cases['the secret is never shown'] = function (Client $dibs): void {
    $dibs->get('a');
    same(false, str_contains(print_r($dibs, true) . var_export($dibs, true), getenv('DIBS_SECRET')));
    $refusal = throws(InvalidException::class, fn () => client('http://user:hunter2@127.0.0.1'));
    same(false, str_contains($refusal->getMessage(), 'hunter2'));
};

$cases['an exception has a text for a user'] = function (Client $dibs): void {
    $text = fn (callable $call): string => throws(DibsException::class, $call)->userMessage();
    $hold = $dibs->claim('order/9', 17, tab: 'one', ownerName: 'Ada');
    $dibs->tryAcquire('job');
    same('Ada is working on this. Please try again later.', $text(fn () => $dibs->claim('order/9', 2)));
    same('Someone else is working on this. Please try again later.', $text(fn () => $dibs->claim('job', 2)));
    same('You have this open in another tab or window.', $text(fn () => $dibs->claim('order/9', 17)));
    same('Your turn has ended, and Ada is working on this.', $text(fn () => $dibs->check('order/9', 2)));
    same('Your turn has ended. Please open this again.', $text(fn () => $dibs->check('order/8', 2)));
    $dibs->takeOver('order/9', 2, $hold->fence, 'Urgent', ownerName: 'Sam');
    same('Sam ended your turn: Urgent', $text(fn () => $dibs->check('order/9', 17, tab: 'one')));
    same(false, str_contains($text(fn () => $dibs->check('order/9', 17, '')), 'fence'));
    same(false, str_contains($text(fn () => client(getenv('DIBS_CLOSED_URL'))->get('a')), '127.0.0.1'));
};

$cases['every parameter, result and property has a declared type'] = function (): void {
    require 'Illuminate/autoload.php';
    require 'Symfony/Component/Lock/autoload.php';
    $files = glob(__DIR__ . '/../src/{,*/}*.php', GLOB_BRACE);
    same(true, count($files) > 20);
    foreach ($files as $file) {
        $class = new ReflectionClass('Dibs\\' . strtr(substr($file, strlen(__DIR__ . '/../src/'), -4), '/', '\\'));
        $own = fn (ReflectionMethod|ReflectionProperty $member): bool => $member->class === $class->name;
        $typed = array_filter($class->getProperties(), $own);
        // A method from a framework's trait counts as the class's own, but is written elsewhere.
        $written = fn (ReflectionMethod $method): bool => $method->getFileName() === $class->getFileName();
        foreach (array_filter($class->getMethods(), $written) as $method) {
            same(["$method", true], ["$method", $method->isConstructor() || $method->hasReturnType()]);
            array_push($typed, ...$method->getParameters());
        }
        same([$class->name, []], [$class->name, array_filter($typed, fn (Reflector $it): bool => !$it->hasType())]);
    }
};

if ($argv[1] === '--token') {
    echo client()->token(9007199254740993, '<b>李</b>', Role::Admin, [3 => 'order/'], 600);
} else {
    run($cases, $argv[1]);
}
