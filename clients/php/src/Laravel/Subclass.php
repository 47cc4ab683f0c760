<?php

declare(strict_types=1);

namespace Dibs\Laravel;

use Dibs\InvalidException;
use Illuminate\Contracts\Cache\Store;

/**
 * Copies a cache store into a subclass that overrides only its locks.
 *
 * A wrapper would not do. Laravel asks a store for its class, and with one that is no RedisStore its
 * rate limiter stops counting under a phpredis serializer. Nor would a repository of our own around
 * the same store: Cache::memo(), Cache::tags() and the scheduler go past it, to the store's own locks.
 *
 * @internal
 */
final class Subclass
{
    public static function of(Store $store): CacheStore
    {
        $class = new \ReflectionClass($store);
        if ($class->isFinal() || $class->isAnonymous() || $store instanceof CacheStore) {
            throw InvalidException::of('values', 'must name a store whose class can be extended');
        }
        $copy = (new \ReflectionClass(self::declareFor($class->name)))->newInstanceWithoutConstructor();
        // A class does not list the private properties of its parents.
        for (; $class !== false; $class = $class->getParentClass()) {
            foreach ($class->getProperties() as $property) {
                if ($property->class === $class->name && !$property->isStatic() && $property->isInitialized($store)) {
                    $property->setValue($copy, $property->getValue($store));
                }
            }
        }
        return $copy;
    }

    /**
     * PHP has no other way to extend a class that is known only at run time.
     *
     * @param class-string<Store> $parent
     * @return class-string<CacheStore>
     */
    private static function declareFor(string $parent): string
    {
        $name = strtr($parent, '\\', '_');
        if (!class_exists(__NAMESPACE__ . "\\$name", false)) {
            eval('namespace ' . __NAMESPACE__ . ";
                final class $name extends \\$parent implements CacheStore { use DibsLocks; }");
        }
        return __NAMESPACE__ . "\\$name";
    }
}
