<?php

declare(strict_types=1);

namespace Dibs;

/**
 * This process's hold on a lock, or on several. Nothing renews it in the background: long work
 * calls keepAlive() between its steps.
 */
final class Lease
{
    // The share of the time for which an answer may be trusted that passes before the next renewal.
    private const RENEW_AFTER = 1 / 3;

    /** The lock's name, or the first of several. */
    public readonly string $name;
    public readonly int $fence;
    /** @var list<int> which of a limit's places it has, numbered from 0 */
    public readonly array $slots;
    /** The key or period of a job that runs once. */
    public readonly ?string $key;
    /** @var non-empty-list<Hold> the hold on each name, as it was granted */
    public readonly array $holds;

    private readonly string $secret;
    private bool $released = false;
    private float $renewAt;
    private float $trustedUntil;
    private float $expiry;

    /**
     * @internal
     * @param array<string, mixed> $grant
     * @param float                $sent  when the grant was asked for
     */
    public function __construct(private readonly Service $service, #[\SensitiveParameter] array $grant, float $sent)
    {
        $this->holds = array_map(Hold::fromJson(...), $grant['holds'] ?? [$grant]);
        $this->name = $grant['name'];
        $this->fence = $grant['fence'];
        $this->slots = $grant['slots'] ?? [];
        $this->key = $grant['key'] ?? null;
        $this->secret = $grant['lease'];
        $this->confirm($grant, $sent);
    }

    /** For how many seconds the lease may be relied on without a renewal. */
    public function left(): float
    {
        return $this->released ? 0.0 : max($this->trustedUntil - Waiting::now(), 0.0);
    }

    /**
     * Renews the lease if that is due, and otherwise costs nothing. In an outage it holds the work
     * up until a renewal gets through, or the lease cannot be trusted any more.
     *
     * @throws LostException if the work has to stop
     */
    public function keepAlive(): void
    {
        if (Waiting::now() < $this->renewAt && !$this->released) {
            return;
        }
        $until = max($this->trustedUntil, Waiting::now() + $this->service->transport->timeout);
        try {
            Waiting::persist($this->renew(...), min($until, $this->expiry));
        } catch (UnavailableException $unavailable) {
            throw $this->loss("was not renewed in time: {$unavailable->getMessage()}");
        }
    }

    /**
     * Moves the expiry to a TTL from now; by default, the TTL that the lease was taken with.
     *
     * @throws LostException if it has run out, or was broken
     */
    public function renew(?float $ttl = null): Hold
    {
        $sent = Waiting::now();
        $lifetime = ['ttl_ms' => $ttl === null ? null : Input::milliseconds('ttl', $ttl, 0.1)];
        $answer = $this->send('renew', $lifetime, 'trust_ms');
        $this->confirm($answer, $sent);
        return Hold::fromJson($answer);
    }

    /** @throws LostException if it has run out, was broken, or is released already */
    public function release(): void
    {
        if ($this->key !== null) {
            throw InvalidException::of('lease', "is a job's, which is released with its outcome when the work ends");
        }
        $this->releaseWith(null);
    }

    /** @return array<string, mixed> all but the secret */
    public function __debugInfo(): array
    {
        return ['name' => $this->name, 'fence' => $this->fence, 'key' => $this->key, 'holds' => $this->holds];
    }

    /**
     * Makes sure that the lease is good before its work starts, and gives it back if it is not.
     *
     * @internal
     */
    public function begin(): void
    {
        try {
            $this->keepAlive();
        } catch (DibsException $failure) {
            Work::quietly(fn () => $this->send('release', [], ''));
            throw $failure;
        }
    }

    /**
     * @internal
     * @template T
     * @param callable(self): T $work
     * @return T
     */
    public function run(callable $work): mixed
    {
        $status = 1; // unless the work returns
        return Work::then(
            function () use ($work, &$status): mixed {
                $result = $work($this);
                if ($this->key !== null && $result instanceof \Generator) {
                    throw InvalidException::of('work', 'is a generator, and so has not run');
                }
                $status = 0;
                return $result;
            },
            function () use (&$status): void {
                $this->finish($this->key === null ? null : $status);
            },
        );
    }

    /**
     * The times in an answer count from when it was asked for, since it may have been long on its way.
     *
     * @param array<string, mixed> $answer
     */
    private function confirm(array $answer, float $sent): void
    {
        $trust = $answer['trust_ms'] / 1000;
        $this->renewAt = $sent + $trust * self::RENEW_AFTER;
        $this->trustedUntil = $sent + $trust;
        $this->expiry = Waiting::now() + $answer['ttl_ms'] / 1000;
    }

    /**
     * @param array<string, ?int> $fields
     * @return array<string, mixed>
     */
    private function send(string $path, array $fields, string $expect): array
    {
        $body = ['names' => array_column($this->holds, 'name'), 'lease' => $this->secret] + $fields;
        return $this->service->send($path, $body, $expect, (string) $this->holds[0]->owner);
    }

    private function releaseWith(?int $status): void
    {
        $attempts = 0;
        $attempt = function () use (&$attempts, $status): void {
            $attempts++;
            $this->send('release', ['exit_status' => $status], '');
        };
        // Only the record of a job's success is worth a long wait.
        $patience = $status === 0 ? INF : $this->service->transport->timeout;
        try {
            Waiting::persist($attempt, min(Waiting::now() + $patience, $this->expiry));
        } catch (LostException $lost) {
            $repeated = $attempts > 1 || $this->service->transport->mayHaveResent();
            if (!$repeated || $lost->takenBy !== null) {
                throw $lost;
            }
            // Unless it has run out meanwhile, an earlier attempt freed it, and only the answer was lost.
            if ($this->left() === 0.0) {
                throw $attempts > 1 ? new UnavailableException('the lease ran out before its release arrived') : $lost;
            }
        }
        $this->released = true;
    }

    private function finish(?int $status): void
    {
        if ($this->released) {
            return;
        }
        $inTime = $this->left() > 0;
        try {
            $this->releaseWith($status);
        } catch (UnavailableException $unavailable) {
            if (!$inTime) {
                throw $this->loss('may have run out before the work ended');
            }
            if ($status === 0) {
                $problem = 'has run, but that was not recorded, so it may run again';
                throw new UnavailableException("\"$this->name\" $problem: {$unavailable->getMessage()}");
            }
            // Other work that ended in time is done, and an exception would have the caller repeat it.
        }
    }

    private function loss(string $why): LostException
    {
        return new LostException("lost: \"$this->name\" $why", [], null, null, null);
    }
}
