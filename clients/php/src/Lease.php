<?php

declare(strict_types=1);

namespace Dibs;

/**
 * This process's hold on a lock. Nothing renews it in the background: it ends with its TTL
 * unless renew() is called. To the service it is a claim whose tab nobody else knows.
 */
final class Lease
{
    public readonly string $name;
    public readonly int $fence;
    private readonly string $owner;
    private bool $released = false;
    // On the monotonic clock, in seconds.
    private float $expiry;

    /** @internal */
    public function __construct(private readonly Client $client, Hold $hold, private readonly string $tab)
    {
        [$this->name, $this->owner, $this->fence] = [$hold->name, (string) $hold->owner, (int) $hold->fence];
        $this->expiry = hrtime(true) / 1e9 + $hold->left;
    }

    /**
     * Moves the expiry to a TTL from now; by default, the TTL that the lease was taken with.
     *
     * @throws LostException if it has run out, or was broken
     */
    public function renew(?float $ttl = null): Hold
    {
        $asked = hrtime(true) / 1e9;
        $hold = $this->client->renew($this->name, $this->owner, $this->fence, $this->tab, $ttl);
        $this->expiry = $asked + $hold->left;
        return $hold;
    }

    /** @throws LostException if it has run out, was broken, or is released already */
    public function release(): void
    {
        $this->client->release($this->name, $this->owner, $this->fence, $this->tab);
        $this->released = true;
    }

    /**
     * @internal
     * @template T
     * @param callable(self): T $work
     * @return T
     */
    public function run(callable $work): mixed
    {
        return Work::then(fn (): mixed => $work($this), $this->finish(...));
    }

    private function finish(): void
    {
        $inTime = hrtime(true) / 1e9 < $this->expiry;
        try {
            if (!$this->released) {
                $this->release();
            }
        } catch (UnavailableException) {
            // Work that ended in time is done, and an exception would have the caller repeat it.
            if (!$inTime) {
                throw new LostException("lost: \"$this->name\" ran out before the work ended", [], null, null, null);
            }
        }
    }
}
