<?php

declare(strict_types=1);

namespace Dibs;

/**
 * This process's hold on a lock. Nothing renews it in the background: it ends with its TTL
 * unless renew() is called.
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
    public function __construct(
        private readonly Service $service,
        Hold $hold,
        #[\SensitiveParameter] private readonly string $secret,
    ) {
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
        $lifetime = ['ttl_ms' => $ttl === null ? null : Input::milliseconds('ttl', $ttl, 0.1)];
        $hold = $this->service->hold('renew', $this->body() + $lifetime, $this->owner);
        $this->expiry = $asked + $hold->left;
        return $hold;
    }

    /** @throws LostException if it has run out, was broken, or is released already */
    public function release(): void
    {
        $this->service->send('release', $this->body(), '', $this->owner);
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

    /** @return array<string, int|string> */
    private function body(): array
    {
        return ['name' => $this->name, 'lease' => $this->secret, 'fence' => $this->fence];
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
