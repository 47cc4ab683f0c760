<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Takes and inspects locks through the dibs service. Times are in seconds. Any call may
 * throw InvalidException, UnavailableException or DeniedException.
 */
final class Client
{
    /** @internal */
    public readonly Service $service;
    private readonly ?Tokens $tokens;

    /**
     * @param string $url     such as "https://locks.shop.example" or "unix:/run/dibs/dibs.sock"
     * @param string $secret  the service's DIBS_SECRET, which on a socket only token() needs
     * @param float  $timeout the limit on one request, beyond any wait
     */
    public function __construct(
        #[\SensitiveParameter] string $url,
        #[\SensitiveParameter] string $secret = '',
        float $timeout = 10,
    ) {
        $transport = new Transport($url, $timeout);
        $onSocket = $transport->socket !== null;
        $this->tokens = $onSocket && $secret === '' ? null : new Tokens($secret);
        $this->service = new Service($onSocket ? null : $this->tokens, $transport);
    }

    /**
     * Makes a token with which a browser acts as the owner.
     *
     * @param ?list<string> $prefixes the names that it is confined to; null for all
     */
    public function token(
        int|string $owner,
        string $ownerName = '',
        Role $role = Role::User,
        ?array $prefixes = null,
        float $ttl = 3600,
    ): string {
        $tokens = $this->tokens ?? throw InvalidException::of('secret', 'is needed to sign a token');
        return $tokens->sign($owner, $ownerName, $role, $prefixes, $ttl);
    }

    /**
     * Takes a record for an owner. If it is theirs already, the expiry only moves later.
     *
     * @throws BusyException at once, or when the wait is over
     */
    public function claim(
        string $name,
        int|string $owner,
        float $ttl = 60,
        float $wait = 0,
        string $tab = '',
        string $note = '',
        string $ownerName = '',
    ): Hold {
        $body = ['name' => $name] + self::terms($ttl, $tab, $note);
        return Hold::fromJson($this->service->ask('claim', $body, $wait, 'kind', $owner, $ownerName));
    }

    /**
     * Claims all the names, or none.
     *
     * @param list<string> $names
     * @return list<Hold>
     * @throws BusyException with every holder in the way
     */
    public function claimAll(
        array $names,
        int|string $owner,
        float $ttl = 60,
        float $wait = 0,
        string $tab = '',
        string $note = '',
        string $ownerName = '',
    ): array {
        $body = ['names' => array_values($names)] + self::terms($ttl, $tab, $note);
        $answer = $this->service->ask('claim-all', $body, $wait, 'holds', $owner, $ownerName);
        return array_map(Hold::fromJson(...), $answer['holds']);
    }

    /**
     * Claims the first of the names that is free, or one that the owner has already.
     *
     * @param list<string> $names
     * @throws BusyException if none is free
     */
    public function claimAny(
        array $names,
        int|string $owner,
        float $ttl = 60,
        string $tab = '',
        string $note = '',
        string $ownerName = '',
        float $wait = 0,
    ): Hold {
        $body = ['names' => array_values($names)] + self::terms($ttl, $tab, $note);
        return Hold::fromJson($this->service->ask('claim-any', $body, $wait, 'kind', $owner, $ownerName));
    }

    /**
     * Moves a claim's expiry later. It never takes a lock.
     *
     * @throws LostException
     */
    public function renew(
        string $name,
        int|string $owner,
        int|string|null $fence = null,
        string $tab = '',
        ?float $ttl = null,
    ): Hold {
        $lifetime = ['ttl_ms' => $ttl === null ? null : Input::milliseconds('ttl', $ttl, 0.1)];
        return $this->service->hold('renew', self::held($name, $fence, $tab) + $lifetime, $owner);
    }

    /**
     * Gives the owner's claim, and renews nothing.
     *
     * @throws LostException with who took it and why
     */
    public function check(string $name, int|string $owner, int|string|null $fence = null, string $tab = ''): Hold
    {
        return $this->service->hold('check', self::held($name, $fence, $tab), $owner);
    }

    /** Is check() as a yes or no. An outage is neither: it throws. */
    public function holds(string $name, int|string $owner, int|string|null $fence = null, string $tab = ''): bool
    {
        try {
            $this->check($name, $owner, $fence, $tab);
            return true;
        } catch (LostException) {
            return false;
        }
    }

    /**
     * Frees the owner's claim. Without a fence it succeeds on a free name too.
     *
     * @throws LostException
     */
    public function release(string $name, int|string $owner, int|string|null $fence = null, string $tab = ''): void
    {
        $this->service->send('release', self::held($name, $fence, $tab), '', $owner);
    }

    /**
     * Frees every claim of the owner, in every tab, as at a log-out.
     *
     * @return list<Hold> those that ended
     */
    public function releaseOwner(int|string $owner, string $prefix = ''): array
    {
        $answer = $this->service->send('release-owner', ['prefix' => $prefix], 'holds', $owner);
        return array_map(Hold::fromJson(...), $answer['holds']);
    }

    /**
     * Ends the hold with this fence, and gives the owner a claim in its place.
     * Whether this owner may do that is for the application to decide.
     *
     * @throws LostException if that hold has gone
     */
    public function takeOver(
        string $name,
        int|string $owner,
        int|string $fence,
        string $reason,
        float $ttl = 60,
        string $tab = '',
        string $note = '',
        string $ownerName = '',
    ): Hold {
        $body = self::held($name, $fence, $tab) + ['reason' => $reason] + self::terms($ttl, $tab, $note);
        return $this->service->hold('take-over', $body, $owner, $ownerName, Role::Admin);
    }

    /**
     * Ends the hold with this fence.
     *
     * @throws LostException if that hold has gone
     */
    public function break(string $name, int|string $fence, string $reason = '', int|string|null $by = null): void
    {
        $body = ['name' => $name, 'fence' => Input::fence($fence), 'reason' => $reason];
        $this->service->send('break', $body, 'holds', $by ?? Service::process(), role: Role::Admin);
    }

    /** Ends whatever holds the lock. It succeeds on a free name. */
    public function forceBreak(string $name, string $reason = '', int|string|null $by = null): void
    {
        $body = ['name' => $name, 'force' => true, 'reason' => $reason];
        $this->service->send('break', $body, 'holds', $by ?? Service::process(), role: Role::Admin);
    }

    /** Takes the owner out of the lock's queue, and says how many places that was. */
    public function cancel(string $name, int|string $owner, string $reason = '', int|string|null $by = null): int
    {
        $body = ['name' => $name, 'owner' => Input::label('owner', $owner, 256), 'reason' => $reason];
        return $this->service->send('cancel', $body, 'cancelled', $by ?? Service::process())['cancelled'];
    }

    /**
     * Takes a lock, or a list of them, for this process. It queues for up to $wait, which may be INF.
     * Asking again waits like anyone else.
     *
     * @param string|list<string> $name
     * @param bool $shared    hold it together with any other shared leases
     * @param ?int $limit     hold it as one of at most this many
     * @param ?int $take      how many of the limit to take
     * @param bool $any       take the first of the names that is free, and not all of them
     * @param int  $priority  go ahead of waiters with a lower one
     * @param bool $supersede replace the earlier waiters that said so too
     * @param ?int $maxQueue  be busy at once if this many wait already
     * @throws BusyException when the wait is over
     */
    public function acquire(
        string|array $name,
        float $wait,
        float $ttl = 30,
        string $note = '',
        bool $shared = false,
        ?int $limit = null,
        ?int $take = null,
        bool $any = false,
        int $priority = 0,
        bool $supersede = false,
        ?int $maxQueue = null,
    ): Lease {
        $target = is_array($name) ? ['names' => array_values($name), 'any' => $any] : ['name' => $name];
        $sharing = ['shared' => $shared, 'limit' => $limit, 'take' => $take];
        $queueing = ['priority' => $priority, 'supersede' => $supersede, 'max_queue' => $maxQueue];
        return $this->service->lease($target + $sharing + $queueing + self::terms($ttl, null, $note), $wait);
    }

    /**
     * Is acquire() without the wait, and takes its further arguments.
     *
     * @param string|list<string> $name
     * @throws BusyException
     */
    public function tryAcquire(string|array $name, float $ttl = 30, string|bool|int|null ...$options): Lease
    {
        return $this->acquire($name, 0, $ttl, ...$options);
    }

    /**
     * Runs the work under a lease, and gives its result. It takes the further arguments of acquire().
     * What the work throws is passed on as it is, whatever becomes of the release.
     *
     * @template T
     * @param string|list<string> $name
     * @param callable(Lease): T  $work
     * @return T
     * @throws BusyException if the work did not start
     * @throws LostException if the lock ran out or was broken before the work ended
     */
    public function withLock(
        string|array $name,
        callable $work,
        float $wait = 0,
        float $ttl = 30,
        string|bool|int|null ...$options,
    ): mixed {
        return $this->acquire($name, $wait, $ttl, ...$options)->run($work);
    }

    /**
     * Is withLock(), unless the work has succeeded for this key or period, and says whether it ran.
     * A caller who finds it running waits, and runs it only if that run throws or dies.
     *
     * @param callable(Lease): mixed $work
     * @param ?string $key      run once for this text, such as a version
     * @param ?string $every    or once in each period: "5m", "1d", "1w" or "1mo"
     * @param ?string $tz       the time zone of the periods; by default, PHP's
     * @param ?float  $remember how long a success counts; by default 30 days, or two periods
     */
    public function once(
        string $name,
        callable $work,
        ?string $key = null,
        ?string $every = null,
        ?string $tz = null,
        ?float $remember = null,
        float $wait = INF,
        float $ttl = 30,
        string $note = '',
    ): bool {
        if (($key === null) === ($every === null)) {
            throw InvalidException::of('key', 'give either key or every');
        }
        $job = ['name' => $name, 'key' => $key, 'every' => $every, 'tz' => $tz];
        $job['remember_ms'] = $remember === null ? null : round($remember * 1000);
        if ($every !== null) {
            // The period goes by the clock that fired the job, and not by the service's.
            $job['at'] = (new \DateTimeImmutable())->format(DATE_RFC3339_EXTENDED);
            $job['tz'] ??= date_default_timezone_get();
        }
        try {
            $lease = $this->service->lease($job + self::terms($ttl, null, $note), $wait);
        } catch (Notice) {
            return false;
        }
        $lease->run($work);
        return true;
    }

    /** Reads a lock, and renews nothing. */
    public function get(string $name): Lock
    {
        return Lock::fromJson($this->service->pages('locks', ['name' => $name], 'locks')->current());
    }

    /**
     * Yields each held lock once, in no set order.
     *
     * @return \Generator<int, Lock>
     */
    public function list(string $prefix = '', int|string|null $owner = null): \Generator
    {
        $seen = [];
        foreach ($this->service->pages('locks', self::filter($prefix, $owner), 'locks') as $lock) {
            if (!isset($seen[$lock['name']])) {
                $seen[$lock['name']] = true;
                yield Lock::fromJson($lock);
            }
        }
    }

    /**
     * Yields the holds that last, and then those that have ended, newest first. It fetches
     * them as the loop goes on.
     *
     * @return \Generator<int, Entry>
     */
    public function history(
        ?string $name = null,
        string $prefix = '',
        int|string|null $owner = null,
        ?\DateTimeInterface $since = null,
    ): \Generator {
        $query = ['name' => $name, 'since' => $since?->format(DATE_RFC3339_EXTENDED)] + self::filter($prefix, $owner);
        foreach ($this->service->pages('history', $query, 'holds') as $entry) {
            yield Entry::fromJson($entry);
        }
    }

    /** @return array<string, ?string> */
    private static function filter(string $prefix, int|string|null $owner): array
    {
        return [
            'prefix' => $prefix === '' ? null : $prefix,
            'owner' => $owner === null ? null : Input::label('owner', $owner, 256),
        ];
    }

    /** @return array<string, int|string|null> */
    private static function terms(float $ttl, ?string $tab, string $note): array
    {
        return ['ttl_ms' => Input::milliseconds('ttl', $ttl, 0.1), 'tab' => $tab, 'note' => $note];
    }

    /** @return array<string, int|string|null> */
    private static function held(string $name, int|string|null $fence, string $tab): array
    {
        return ['name' => $name, 'fence' => Input::fence($fence), 'tab' => $tab];
    }
}
