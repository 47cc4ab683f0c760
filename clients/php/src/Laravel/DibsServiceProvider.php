<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\{Client, InvalidException};
use Illuminate\Cache\{CacheManager, Repository};
use Illuminate\Console\Scheduling\EventMutex as EventMutexContract;
use Illuminate\Contracts\Container\Container;
use Illuminate\Support\ServiceProvider;

/** Adds the cache driver "dibs". Laravel finds this class through composer.json. */
final class DibsServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $this->app->bindIf(EventMutexContract::class, EventMutex::class);
        $this->callAfterResolving('cache', static function (CacheManager $cache): void {
            // Not a static closure: Laravel binds it to the manager.
            $cache->extend('dibs', fn (Container $app, array $config): Repository
                => DibsServiceProvider::repository($cache, $app, $config));
        });
    }

    /**
     * @internal
     * @param array<string, mixed> $config
     */
    public static function repository(CacheManager $cache, Container $app, array $config): Repository
    {
        $values = $config['values'] ?? '';
        if (in_array($app->make('config')->get("cache.stores.$values.driver"), [null, 'dibs'], true)) {
            throw InvalidException::of('values', 'must name the cache store that keeps the values, such as "redis"');
        }
        $dibs = new Client($config['url'] ?? '', $config['secret'] ?? '');
        $prefix = $config['prefix'] ?? $app->make('config')->get('cache.prefix') ?? '';
        return $cache->repository(new CacheStore($dibs, $cache->store($values), $prefix));
    }
}
