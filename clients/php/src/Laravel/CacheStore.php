<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\Client;
use Illuminate\Cache\Repository;
use Illuminate\Contracts\Cache\{LockProvider, Store};

/** A cache store whose locks are dibs's, and whose values stay in another store. */
final class CacheStore implements LockProvider, Store
{
    private readonly Store $store;

    /** @param string $prefix stands before each lock's name */
    public function __construct(
        private readonly Client $dibs,
        private readonly Repository $values,
        private readonly string $prefix,
    ) {
        $this->store = $values->getStore();
    }

    public function lock(mixed $name, mixed $seconds = 0, mixed $owner = null): CacheLock
    {
        return new CacheLock($this->dibs, $this->prefix . $name, (float) $seconds, $owner);
    }

    public function restoreLock(mixed $name, mixed $owner): CacheLock
    {
        return $this->lock($name, 0, $owner);
    }

    // Laravel looks for add() and tags() by name, and without add() would lose its atomicity.

    public function add(mixed $key, mixed $value, mixed $seconds): bool
    {
        return $this->values->add($key, $value, $seconds);
    }

    public function tags(mixed $names): Repository
    {
        return $this->values->tags($names);
    }

    public function get(mixed $key): mixed
    {
        return $this->store->get($key);
    }

    public function many(array $keys): mixed
    {
        return $this->store->many($keys);
    }

    public function put(mixed $key, mixed $value, mixed $seconds): mixed
    {
        return $this->store->put($key, $value, $seconds);
    }

    public function putMany(array $values, mixed $seconds): mixed
    {
        return $this->store->putMany($values, $seconds);
    }

    public function increment(mixed $key, mixed $value = 1): mixed
    {
        return $this->store->increment($key, $value);
    }

    public function decrement(mixed $key, mixed $value = 1): mixed
    {
        return $this->store->decrement($key, $value);
    }

    public function forever(mixed $key, mixed $value): mixed
    {
        return $this->store->forever($key, $value);
    }

    public function touch(mixed $key, mixed $seconds): mixed
    {
        return $this->store->touch($key, $seconds);
    }

    public function forget(mixed $key): mixed
    {
        return $this->store->forget($key);
    }

    public function flush(): mixed
    {
        return $this->store->flush();
    }

    public function getPrefix(): mixed
    {
        return $this->store->getPrefix();
    }

    /** @param array<mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        return $this->store->$method(...$arguments);
    }
}
