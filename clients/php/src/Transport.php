<?php

declare(strict_types=1);

namespace Dibs;

/**
 * Sends requests over one kept-alive connection, and turns problems into exceptions.
 *
 * @internal
 */
final class Transport
{
    private readonly string $url;
    private readonly int $timeout;
    private ?\CurlHandle $curl = null;
    private int|false $process = false;

    public function __construct(#[\SensitiveParameter] string $url, float $timeout)
    {
        if (preg_match('~\Ahttps?://[^/?#@\s]+(/[^?#\s]*)?\z~i', $url) !== 1) {
            throw InvalidException::of('url', 'must be like http://127.0.0.1:8080/path, with no password or query');
        }
        $this->url = rtrim($url, '/');
        $this->timeout = Input::milliseconds('timeout', $timeout, 0.1);
    }

    /**
     * Posts the body, or without one gets the path.
     *
     * @param ?array<string, mixed> $body
     * @param string                $expect a field that the answer must have
     * @return array<string, mixed>
     */
    public function send(string $path, ?array $body, #[\SensitiveParameter] string $token, string $expect): array
    {
        $curl = $this->handle();
        curl_setopt_array($curl, [
            CURLOPT_URL => "$this->url/v1/$path",
            CURLOPT_HTTPHEADER => ["Authorization: Bearer $token", 'Content-Type: application/json', 'Expect:'],
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_NOSIGNAL => true,
            CURLOPT_CONNECTTIMEOUT_MS => $this->timeout,
            CURLOPT_TIMEOUT_MS => $this->timeout + ($body['wait_ms'] ?? 0),
        ] + ($body === null ? [] : [CURLOPT_POSTFIELDS => Input::json($body)]));
        $text = curl_exec($curl);
        if (!is_string($text)) {
            throw new UnavailableException("no answer from $this->url: " . curl_error($curl));
        }
        $status = curl_getinfo($curl, CURLINFO_RESPONSE_CODE);
        $answer = json_decode($text, true);
        if ($status === 200 && is_array($answer) && ($expect === '' || isset($answer[$expect]))) {
            return $answer;
        }
        if (!is_string($answer['code'] ?? null) || !is_string($answer['detail'] ?? null)) {
            throw new UnavailableException("$this->url answered $status, and not as the dibs service does");
        }
        throw self::exception($status, $answer);
    }

    // A forked child must not read answers that are meant for its parent.
    private function handle(): \CurlHandle
    {
        if ($this->curl === null || $this->process !== getmypid()) {
            $this->curl = curl_init() ?: throw new UnavailableException('curl cannot start');
            $this->process = getmypid();
        }
        curl_reset($this->curl);
        return $this->curl;
    }

    /** @param array<string, mixed> $problem */
    private static function exception(int $status, array $problem): DibsException
    {
        $detail = $problem['detail'];
        $holders = array_map(Hold::fromJson(...), $problem['holders'] ?? []);
        return match (true) {
            $status === 401, $status === 403 => new DeniedException($detail),
            $problem['code'] === 'busy' => new BusyException($detail, $holders, $problem['elsewhere'] ?? false),
            $problem['code'] === 'lost' => new LostException(
                $detail,
                $holders,
                $problem['taken_by'] ?? null,
                $problem['taken_by_name'] ?? null,
                $problem['reason'] ?? null,
            ),
            $problem['code'] === 'invalid' => new InvalidException($detail, $problem['field'] ?? null),
            default => new UnavailableException($detail),
        };
    }
}
