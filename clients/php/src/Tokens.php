<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Signs HS256 JSON Web Tokens.
 *
 * @internal
 */
final class Tokens
{
    // A keyed context in place of the secret, which no dump of this object can then show.
    private readonly \HashContext $hmac;

    public function __construct(#[\SensitiveParameter] string $secret)
    {
        if (strlen($secret) < 32) {
            throw InvalidException::of('secret', 'must be at least 32 bytes, got ' . strlen($secret));
        }
        $this->hmac = hash_init('sha256', HASH_HMAC, $secret);
    }

    /** @param ?list<string> $prefixes */
    public function sign(int|string $owner, string $name, Role $role, ?array $prefixes, float $ttl): string
    {
        $prefix = static fn (int|string $prefix): string => Input::label('prefixes', $prefix, 512);
        $claims = Input::json([
            'sub' => Input::label('owner', $owner, 256),
            'name' => $name === '' ? null : Input::label('ownerName', $name, 256),
            'role' => $role->value,
            'prefixes' => $prefixes === null ? null : array_map($prefix, array_values($prefixes)),
            'exp' => (int) ceil(microtime(true) + Input::milliseconds('ttl', $ttl, 1) / 1000),
        ]);
        $signed = self::encode('{"alg":"HS256","typ":"JWT"}') . '.' . self::encode($claims);
        $hmac = hash_copy($this->hmac);
        hash_update($hmac, $signed);
        return $signed . '.' . self::encode(hash_final($hmac, true));
    }

    private static function encode(string $bytes): string
    {
        return rtrim(strtr(base64_encode($bytes), '+/', '-_'), '=');
    }
}
