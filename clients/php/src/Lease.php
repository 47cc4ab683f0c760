<?php

declare(strict_types=1);

namespace Dibs;

/**
 * This process's hold on a lock. Nothing renews it in the background: it ends with its TTL
 * unless renew() is called. To the service it is a claim whose tab nobody else knows.
 */
final class Lease
{
    /** @internal */
    public function __construct(
        private readonly Client $client,
        public readonly string $name,
        private readonly string $owner,
        private readonly string $tab,
        public readonly int $fence,
    ) {
    }

    /**
     * Moves the expiry to a TTL from now; by default, the TTL that the lease was taken with.
     *
     * @throws LostException if it has run out, or was broken
     */
    public function renew(?float $ttl = null): Hold
    {
        return $this->client->renew($this->name, $this->owner, $this->fence, $this->tab, $ttl);
    }

    /** @throws LostException if it has run out, was broken, or is released already */
    public function release(): void
    {
        $this->client->release($this->name, $this->owner, $this->fence, $this->tab);
    }
}
