<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Calls the service as an owner. The client and the adapters are all built on it.
 *
 * @internal
 */
final class Service
{
    // Long enough for clocks that differ by minutes.
    private const TOKEN_TTL = 3600;

    /** @param ?Tokens $tokens null on a socket, whose permissions are the sign-in */
    public function __construct(private readonly ?Tokens $tokens, public readonly Transport $transport)
    {
    }

    /** An owner that is no user's id. */
    public static function process(): string
    {
        return 'php:' . gethostname() . ':' . getmypid();
    }

    /** A tab that nobody else has, which keeps a claim from being entered twice. */
    public static function newTab(): string
    {
        return bin2hex(random_bytes(16));
    }

    /**
     * Posts the body, or without one gets the path. The role service is free of the
     * limits that protect the service from one browser.
     *
     * @param ?array<string, mixed> $body
     * @param string                $expect a field that the answer must have
     * @return array<string, mixed>
     */
    public function send(
        string $path,
        ?array $body,
        string $expect,
        int|string $owner,
        string $ownerName = '',
        Role $role = Role::Service,
    ): array {
        return $this->transport->send($path, $body, $this->signIn($owner, $ownerName, $role), $expect);
    }

    /**
     * Is send() for a request that may wait for a lock, for any time.
     *
     * @param array<string, mixed> $body
     * @return array<string, mixed>
     */
    public function ask(
        string $path,
        array $body,
        float $wait,
        string $expect,
        int|string $owner,
        string $ownerName = '',
    ): array {
        $send = fn (array $waiting): array => $this->send($path, $body + $waiting, $expect, $owner, $ownerName);
        return $wait === 0.0 ? $send([]) : Waiting::upTo($wait, $this->transport, $send);
    }

    /**
     * Takes a lease for this process.
     *
     * @param array<string, mixed> $body
     */
    public function lease(array $body, float $wait): Lease
    {
        $lease = Waiting::upTo($wait, $this->transport, function (array $waiting) use ($body): Lease {
            $sent = Waiting::now();
            return new Lease($this, $this->send('acquire', $body + $waiting, 'lease', self::process()), $sent);
        });
        // When a wait was sent says little about when it was granted.
        $lease->begin();
        return $lease;
    }

    /** @param array<string, mixed> $body */
    public function hold(
        string $path,
        array $body,
        int|string $owner,
        string $ownerName = '',
        Role $role = Role::Service,
    ): Hold {
        return Hold::fromJson($this->send($path, $body, 'kind', $owner, $ownerName, $role));
    }

    /**
     * Yields the items of each page of a listing.
     *
     * @param array<string, ?string> $query
     * @return \Generator<int, array<string, mixed>>
     */
    public function pages(string $path, array $query, string $items): \Generator
    {
        do {
            $page = $this->send("$path?" . http_build_query($query, '', '&'), null, $items, self::process());
            foreach ($page[$items] as $item) {
                yield $item;
            }
            $query['cursor'] = $page['next_cursor'];
        } while ($query['cursor'] !== null);
    }

    /** Gives the owner's claim, in whichever tab, or null. */
    public function claimOf(string $name, int|string $owner): ?Hold
    {
        try {
            return $this->hold('php/check', ['name' => $name], $owner);
        } catch (LostException) {
            return null;
        }
    }

    /** Frees the owner's claim, in whichever tab. It is false if the lock is, or the fence was, another's. */
    public function release(string $name, int|string $owner, ?int $fence = null): bool
    {
        try {
            $this->send('php/release', ['name' => $name, 'fence' => $fence], '', $owner);
            return true;
        } catch (LostException) {
            return false;
        }
    }

    /** Sets the time left of the owner's claim, also to less. Without a tab, it may be in any. */
    public function expire(string $name, string $owner, float $ttl, ?string $tab = null): bool
    {
        $body = ['name' => $name, 'tab' => $tab, 'ttl_ms' => Input::milliseconds('ttl', $ttl, 0.1)];
        try {
            $this->hold('php/expire', $body, $owner);
            return true;
        } catch (LostException) {
            return false;
        }
    }

    /** Frees a lock for whoever holds it, as a release and not as a break. It says whether anyone did. */
    public function unlock(string $name): bool
    {
        $answer = $this->send('php/unlock', ['name' => $name], 'holds', self::process(), role: Role::Admin);
        return $answer['holds'] !== [];
    }

    /** @return list<string> */
    private function signIn(int|string $owner, string $ownerName, Role $role): array
    {
        if ($this->tokens !== null) {
            return ['Authorization: Bearer ' . $this->tokens->sign($owner, $ownerName, $role, null, self::TOKEN_TTL)];
        }
        return [
            'Dibs-Owner: ' . rawurlencode(Input::label('owner', $owner, 256)),
            'Dibs-Owner-Name: ' . rawurlencode(Input::label('ownerName', $ownerName, 256, least: 0)),
        ];
    }
}
