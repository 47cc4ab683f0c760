<?php

declare(strict_types=1);

use Dibs\{BusyException, Client, Lease, LostException};

require __DIR__ . '/support.php';

$cases['it gives the result, and frees the lock'] = function (Client $dibs): void {
    same('done', $dibs->withLock('job', function (Lease $lease) use ($dibs): string {
        same($lease->fence, $dibs->get('job')->holders[0]->fence);
        throws(BusyException::class, fn () => $dibs->withLock('job', fn () => throw new LogicException('ran')));
        return 'done';
    }));
    same([], $dibs->get('job')->holders);
};

$cases['the work may release early'] = function (Client $dibs): void {
    same(null, $dibs->withLock('job', fn (Lease $lease) => $lease->release()));
};

$cases["it never hides the work's own exception"] = function (): void {
    $dibs = client(timeout: 4);
    $failure = new Error('from the work');
    foreach ([fn () => null, fn () => $dibs->forceBreak('job'), cutOff(...)] as $meanwhile) {
        same($failure, throws(Error::class, fn () => $dibs->withLock('job', function () use ($meanwhile, $failure) {
            $meanwhile();
            throw $failure;
        })));
        same(null, $failure->getPrevious());
    }
};

$cases['work that outlives its lock is told'] = function (Client $dibs): void {
    $outlive = fn () => eventually(fn () => $dibs->get('job')->holders === []);
    throws(LostException::class, fn () => $dibs->withLock('job', $outlive, ttl: 0.5));
    throws(LostException::class, fn () => $dibs->withLock('job', fn () => $dibs->forceBreak('job')));
    throws(LostException::class, fn () => $dibs->withLock('job', function () use ($outlive): void {
        $outlive();
        usleep(500_000);
        cutOff();
    }, ttl: 0.5));
};

$cases['work that ended in time is done, though the service is away'] = function (): void {
    same('done', client(timeout: 4)->withLock('job', function (): string {
        cutOff();
        return 'done';
    }, ttl: 600));
};

$cases['exit and a fatal error free the lock, and fail a job'] = function (Client $dibs): void {
    foreach (['exit', 'fatal', 'job'] as $how) {
        same("held at shutdown\n", spawn(__DIR__ . '/exiting.php', $how)());
        same([], $dibs->get('job')->holders);
    }
    same(true, $dibs->once('job', fn () => null, key: 'v1'));
};

$cases['a forked child leaves the lock to its parent, however it ends'] = function (Client $dibs): void {
    $parent = getmypid();
    foreach ([fn () => exit(0), fn () => null, fn () => throw new RuntimeException()] as $end) {
        try {
            $dibs->withLock('job', function () use ($dibs, $end): void {
                $child = pcntl_fork();
                if ($child === 0) {
                    $end();
                    return;
                }
                pcntl_waitpid($child, $status);
                same(1, count($dibs->get('job')->holders));
            });
        } finally {
            if (getmypid() !== $parent) {
                exit(0);
            }
        }
    }
};

$cases['a job counts as done only if its work ran to its end'] = function (Client $dibs): void {
    throws(Dibs\InvalidException::class, fn () => $dibs->once('job', fn () => yield, key: 'v1'));
    throws(Dibs\InvalidException::class, fn () => $dibs->once('job', fn ($lease) => $lease->release(), key: 'v1'));
    same(true, $dibs->once('job', fn () => null, key: 'v1'));
};

$cases['a dump of a lease leaves out its secret'] = function (Client $dibs): void {
    $dibs->withLock('job', fn ($lease) => same(false, str_contains(print_r($lease, true), 'secret')));
};

run($cases, $argv[1]);
