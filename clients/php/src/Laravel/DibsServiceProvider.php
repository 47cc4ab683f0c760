<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\{Client, InvalidException};
use Illuminate\Cache\{CacheManager, Repository};
use Illuminate\Console\Scheduling\EventMutex as EventMutexContract;
use Illuminate\Contracts\Cache\Store;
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
        $name = $config['values'] ?? '';
        $values = $app->make('config')->get("cache.stores.$name");
        if (in_array($values['driver'] ?? null, [null, 'dibs'], true)) {
            throw InvalidException::of('values', 'must name the cache store that keeps the values, such as "redis"');
        }
        $dibs = new Client($config['url'] ?? '', $config['secret'] ?? '');
        // The store that the manager remembers may date from before a change of the configuration.
        $original = (fn (): Repository => $this->resolve($name))->call($cache);
        $store = Subclass::of($original->getStore());
        $configured = (string) ($values['prefix'] ?? $app->make('config')->get('cache.prefix'));
        $prefix = isset($config['prefix']) ? fn (): string => $config['prefix'] : self::prefixOf($store, $configured);
        $store->useDibs($dibs, $prefix);
        return $cache->repository($store, $config + ['events' => $original->getEventDispatcher() !== null]);
    }

    /**
     * Follows the store's prefix, which an application with tenants changes as it runs.
     *
     * @return \Closure(): string
     */
    private static function prefixOf(Store $store, string $configured): \Closure
    {
        // Before Laravel 11 some stores add a colon, and a lock's name must not depend on the version.
        $length = $store->getPrefix() === "$configured:" ? -1 : null;
        // A store of files has no prefix, but its locks share the service with other applications'.
        return fn (): string => $store->getPrefix() ? substr($store->getPrefix(), 0, $length) : $configured;
    }
}
