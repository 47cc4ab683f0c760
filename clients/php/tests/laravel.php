<?php

declare(strict_types=1);

use Dibs\{Client, InvalidException, Lock, UnavailableException};
use Dibs\Tests\Laravel\Job;
use Illuminate\Cache\{ArrayStore, FileStore, NullStore, RateLimiter, RedisStore};
use Illuminate\Console\Scheduling\{Event, Schedule};
use Illuminate\Contracts\Cache\LockTimeoutException;
use Illuminate\Foundation\Application;
use Illuminate\Support\Facades\{Bus, Cache, Facade};

require __DIR__ . '/support.php';
// Laravel 8 is older than this PHP, and says so.
set_error_handler(
    fn (int $level, string $message, string $file) => $level === E_DEPRECATED && !str_contains($file, dirname(__DIR__))
        || throw new ErrorException($message, 0, $level),
);
require 'Illuminate/autoload.php';

/** Starts an application with the provider that composer.json names, and the manual's configuration. */
function boot(array $changes = []): Application
{
    $app = new Application(sys_get_temp_dir());
    preg_match("~```php\n// config/cache.php.*?\n(.*?)```~s", file_get_contents(__DIR__ . '/../README.md'), $manual);
    $stores = eval("return [$manual[1]];");
    $stores = ['dibs' => $changes + $stores['dibs'], 'redis' => ['driver' => 'redis']] + [
        'array' => ['driver' => 'array'],
        'file' => ['driver' => 'file', 'path' => '/nonexistent'],
        'none' => ['driver' => 'null'],
    ];
    $app->instance('config', new Illuminate\Config\Repository([
        'cache' => ['default' => 'dibs', 'prefix' => 'shop:', 'stores' => $stores],
        'database' => ['redis' => ['default' => ['host' => '127.0.0.1', 'port' => getenv('REDIS_PORT')]]],
        'queue' => ['default' => 'sync', 'connections' => ['sync' => ['driver' => 'sync']]],
    ]));
    Facade::clearResolvedInstances();
    Facade::setFacadeApplication($app);
    $providers = [
        Illuminate\Bus\BusServiceProvider::class,
        Illuminate\Cache\CacheServiceProvider::class,
        Illuminate\Filesystem\FilesystemServiceProvider::class,
        Illuminate\Queue\QueueServiceProvider::class,
        Illuminate\Redis\RedisServiceProvider::class,
        ...json_decode(file_get_contents(__DIR__ . '/../composer.json'))->extra->laravel->providers,
    ];
    array_map($app->register(...), $providers);
    $app->boot();
    return $app;
}

/** Each run lasts until the test ends it. The scheduler then runs this file as its artisan. */
function backgroundTask(): Event
{
    defined('ARTISAN_BINARY') || define('ARTISAN_BINARY', __FILE__);
    return (new Schedule())->exec(PHP_BINARY, [__FILE__, '--work'])->withoutOverlapping()->runInBackground();
}

function held(): array
{
    return array_map(fn (Lock $lock): string => $lock->name, iterator_to_array(client()->list()));
}

$cases['a cache lock behaves as Laravel says'] = function (Client $dibs): void {
    boot();
    $lock = Cache::lock('report', 100);
    same([true, false, false], [$lock->get(), $lock->get(), Cache::lock('report', 100)->get(fn () => 'ran')]);
    $hold = $dibs->get('shop:report')->holders[0];
    same([$lock->owner(), true], [$hold->owner, $hold->left > 50 && $hold->left <= 100]);
    same([false, true, false], [Cache::lock('report')->release(), $lock->release(), $lock->release()]);
    same(['ran', 'ran'], [Cache::lock('report')->get(fn () => 'ran'), Cache::lock('report')->block(1, fn () => 'ran')]);

    same([true, true], [$lock->get(), Cache::restoreLock('report', $lock->owner())->release()]);
    same(true, Cache::lock('report')->get());
    same([false, true], [$lock->release(), $dibs->get('shop:report')->holders[0]->left > 114 * 86400]);
    throws(LockTimeoutException::class, fn () => $lock->block(0.2));
    $lock->forceRelease();
    same([[], array_fill(0, 5, 'released')], [held(), outcomes('shop:report')]);
};

$cases['refresh sets the time left, for the owner alone and from any process'] = function (Client $dibs): void {
    boot();
    $left = fn (): float => ceil($dibs->get('shop:report')->holders[0]->left / 100) * 100;
    $lock = Cache::lock('report', 200);
    same([false, true], [$lock->refresh(), $lock->get()]);
    same([true, 500.0, true, 200.0], [$lock->refresh(500), $left(), $lock->refresh(), $left()]);
    same([false, 200.0], [Cache::lock('report')->refresh(900), $left()]);
    $restored = Cache::restoreLock('report', $lock->owner());
    same([true, 115 * 86400.0, true, 100.0], [$restored->refresh(), $left(), $restored->refresh(100), $left()]);
    same([false, true, []], [$lock->get(), $lock->release(), held()]);
};

$cases['any name, owner and TTL is taken'] = function (Client $dibs): void {
    boot(['prefix' => '']);
    foreach (['', str_repeat('x', 600), str_repeat('x', 601), "a\0b", "\xff"] as $text) {
        $lock = Cache::lock($text, 100, $text);
        same([true, false, $text], [$lock->get(), Cache::lock($text)->get(), $lock->owner()]);
        same([true, true, false], [$lock->isOwnedByCurrentProcess(), $lock->isOwnedBy($text), $lock->isOwnedBy('x')]);
    }
    same([true, 4], [Cache::restoreLock("\xff", "\xff")->release(), count(held())]);
    foreach ([45 => 45.0, 365 => 115.0, -1 => 115.0] as $days => $want) {
        same(true, Cache::lock("job $days", $days * 86400)->get());
        same($want, round($dibs->get("job $days")->holders[0]->left / 86400));
    }
};

$cases['the store is still of its class, and every way to a lock leads to dibs'] = function (): void {
    $classes = ['redis' => RedisStore::class, 'array' => ArrayStore::class, 'file' => FileStore::class];
    foreach ($classes + ['none' => NullStore::class] as $values => $class) {
        boot(['values' => $values]);
        same(true, Cache::getStore() instanceof $class);
        same(Cache::store($values)->supportsTags(), Cache::supportsTags());
        same(['shop:report'], Cache::getStore()->lock('report')->get(held(...)));
    }
    boot();
    same(['shop:report'], Cache::tags('t')->lock('report')->get(held(...)));
};

$cases['a rate limit holds'] = function (): void {
    $limiter = boot()->make(RateLimiter::class);
    $passed = array_map(fn () => $limiter->attempt('login', 3, fn () => true), range(1, 10));
    same(3, count(array_filter($passed)));
};

$cases["values and locks follow a change of the cache's prefix"] = function (): void {
    $app = boot();
    Cache::put('a', 'shop');
    Cache::getStore()->setPrefix('one:');
    same([null, ['one:report']], [Cache::get('a'), Cache::lock('report')->get(held(...))]);
    $app['config']['cache.prefix'] = 'two:';
    Cache::forgetDriver('dibs');
    same([null, ['two:report']], [Cache::get('a'), Cache::lock('report')->get(held(...))]);
};

$cases["flushing frees this application's locks, and no others"] = function (Client $dibs): void {
    boot();
    $dibs->claim('order/9', 'ada');
    Cache::put('a', 'kept');
    same([true, true], [Cache::lock('report')->get(), Cache::getStore()->flushLocks()]);
    same([['order/9'], 'kept'], [held(), Cache::get('a')]);
    boot(['prefix' => '']);
    throws(RuntimeException::class, Cache::getStore()->flushLocks(...));
    same(['order/9'], held());
};

$cases['block waits in the queue'] = function (Client $dibs): void {
    boot();
    Cache::lock('report', 100)->get(function () use ($dibs, &$waiter): void {
        $waiter = spawn(__FILE__, '--wait');
        eventually(fn () => $dibs->get('shop:report')->waiting === 1);
    });
    same('served', $waiter());
};

$cases['values stay in the store that is named'] = function (): void {
    boot();
    same([true, false], [Cache::add('a', 1, 60), Cache::add('a', 2, 60)]);
    Cache::putMany(['b' => 'two', 'c' => 3], 60);
    Cache::tags('t')->forever('d', 4);
    same([2, 2, true], [Cache::increment('a'), Cache::decrement('c'), Cache::forget('c')]);
    same(['b' => 'two', 'c' => null], Cache::many(['b', 'c']));
    same(['two', '4'], [Cache::store('redis')->get('b'), Cache::store('redis')->tags('t')->get('d')]);
};

$cases['a queued job does not overlap itself'] = function (): void {
    boot();
    $runs = 0;
    Job::$work = function () use (&$runs): void {
        same([1, ['shop:laravel-queue-overlap:' . Job::class . ':9']], [++$runs, held()]);
        Bus::dispatch(new Job());
    };
    Bus::dispatch(new Job());
    same([1, []], [$runs, held()]);
};

$cases['a scheduled task does not overlap itself'] = function (): void {
    $app = boot();
    $task = fn (Closure $work) => (new Schedule())->call($work)->name('report')->withoutOverlapping();
    $rival = $task(fn () => throw new LogicException('overlapped'));
    $first = $task(function () use ($app, $rival): string {
        same([['shop:' . $rival->mutexName()], false], [held(), $rival->filtersPass($app)]);
        $rival->run($app);
        return 'ran';
    });
    same([true, 'ran', []], [$first->filtersPass($app), $first->run($app), held()]);

    same(true, $rival->mutex->create($rival));
    $first->mutex->forget($first); // as at its shutdown
    same(true, $first->mutex->exists($first));
    $finisher = $task(fn () => null);
    $finisher->mutex->forget($finisher); // as schedule:clear-cache does
    same([], held());
};

$cases["a background task frees its own lock, and never its successor's"] = function (Client $dibs): void {
    $app = boot();
    $finish = function (int $run): void {
        redis()->rPush("end $run", 1);
        same(true, (bool) redis()->blPop(['finished'], 30));
    };
    backgroundTask()->run($app);
    eventually(fn () => redis()->get('runs') === '1');
    $dibs->forceBreak(held()[0]); // as when its time is up
    backgroundTask()->run($app);
    $finish(1);
    same(1, count(held()));
    $finish(2);
    same([], held());
};

$cases['the scheduler is left alone while another store is the default'] = function (): void {
    $app = boot();
    $app['config']['cache.default'] = 'redis';
    $task = (new Schedule())->call(fn () => null)->name('report')->withoutOverlapping();
    same([true, true, []], [$task->mutex->create($task), $task->mutex->exists($task), held()]);
    $task->mutex->forget($task);
    same(false, $task->mutex->exists($task));
};

$cases['an outage throws, and does not hide what the work threw'] = function (): void {
    boot();
    throws(DomainException::class, fn () => Cache::lock('report', 10)->get(function (): void {
        cutOff();
        throw new DomainException();
    }));
    throws(UnavailableException::class, fn () => Cache::lock('other', 10)->get());
};

$cases['a wrong configuration names its fault'] = function (): void {
    $wrong = [['values', 'dibs'], ['values', 'typo'], ['values', null], ['url', null], ['secret', null]];
    foreach ($wrong as [$key, $to]) {
        boot([$key => $to]);
        same($key, throws(InvalidException::class, fn () => Cache::lock('report'))->field);
    }
};

if ($argv[1] === '--wait') {
    boot();
    echo Cache::lock('report', 10)->block(86400, fn () => 'served');
} elseif ($argv[1] === '--work') {
    redis()->blPop(['end ' . redis()->incr('runs')], 50);
} elseif ($argv[1] === 'schedule:finish') {
    boot();
    $task = backgroundTask();
    $task->mutex->forget($task);
    redis()->rPush('finished', 1);
} else {
    run($cases, $argv[1]);
}
