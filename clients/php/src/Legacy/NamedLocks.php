<?php

declare(strict_types=1);

namespace Dibs\Legacy;

use Dibs\{BusyException, Client, Hold, Input, InvalidException, Service};

/**
 * Stands in for the old class of named locks, on the same keys. It needs
 * `dibs serve --php-named`. False always means "another has it": an outage throws.
 */
final class NamedLocks
{
    /** @var array<string, array{string, ?int}> the owner and fence of each lock that this object took */
    private array $taken = [];

    /** @param float $sleepUnit the seconds in one unit of lock()'s $sleep: 1e-6 if you pass microseconds */
    public function __construct(private readonly Client $dibs, private readonly float $sleepUnit = 1)
    {
        if (!($sleepUnit > 0)) {
            throw InvalidException::of('sleepUnit', 'must be above 0');
        }
    }

    /** Takes a lock for $exp seconds. It queues for as long as $retry sleeps would take. */
    public function lock(string $name = 'lock', float $exp = 30, int $retry = 10, float $sleep = 1): bool
    {
        $body = ['name' => $name, 'ttl_ms' => Input::milliseconds('exp', $exp, 0.1), 'tab' => Service::newTab()];
        $wait = $retry * $sleep * $this->sleepUnit;
        try {
            $hold = Hold::fromJson($this->dibs->service->ask('php/lock', $body, $wait, 'kind', Service::process()));
        } catch (BusyException) {
            return false;
        }
        $this->taken[$name] = [(string) $hold->owner, $hold->fence];
        return true;
    }

    /** Frees a lock that this object took and still has. */
    public function unlock(string $name = 'lock'): bool
    {
        $freed = isset($this->taken[$name]) && $this->dibs->service->release($name, ...$this->taken[$name]);
        unset($this->taken[$name]);
        return $freed;
    }
}
