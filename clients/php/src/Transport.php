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
    private const EACCES = 13;

    /** The path of the service's Unix socket, if it is reached by one. */
    public readonly ?string $socket;
    private readonly string $url;
    private bool $answered = false;
    private bool $resent = false;
    private ?\CurlHandle $curl = null;
    private int|false $process = false;

    /** @param float $timeout in seconds */
    public function __construct(#[\SensitiveParameter] string $url, public readonly float $timeout)
    {
        if (preg_match('~\A(?:https?://[^/?#@\s]+(?:/[^?#\s]*)?|unix:(?://)?([^\0]+))\z~i', $url, $parts) !== 1) {
            $examples = 'http://127.0.0.1:7380/path or unix:/run/dibs/dibs.sock';
            throw InvalidException::of('url', "must be like $examples, with no password or query");
        }
        Input::milliseconds('timeout', $timeout, 0.1);
        $this->socket = $parts[1] ?? null;
        $this->url = rtrim($url, '/');
    }

    /** Whether the URL is known to be right. */
    public function hasAnswered(): bool
    {
        return $this->answered;
    }

    /** Whether the last request may have arrived twice: curl sends one again if a kept connection dies under it. */
    public function mayHaveResent(): bool
    {
        return $this->resent;
    }

    /**
     * Posts the body, or without one gets the path.
     *
     * @param ?array<string, mixed> $body
     * @param list<string>          $signIn the headers that say who calls
     * @param string                $expect a field that the answer must have
     * @return array<string, mixed>
     */
    public function send(string $path, ?array $body, #[\SensitiveParameter] array $signIn, string $expect): array
    {
        $timeout = (int) ($this->timeout * 1000);
        $curl = $this->handle();
        curl_setopt_array($curl, [
            CURLOPT_HTTPHEADER => [...$signIn, 'Content-Type: application/json', 'Expect:'],
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_NOSIGNAL => true,
            CURLOPT_CONNECTTIMEOUT_MS => $timeout,
            CURLOPT_TIMEOUT_MS => $timeout + min($body['wait_ms'] ?? 0, $body['poll_ms'] ?? PHP_INT_MAX),
        ] + $this->address($path) + ($body === null ? [] : [CURLOPT_POSTFIELDS => Input::json($body)]));
        $text = curl_exec($curl);
        $this->resent = $this->answered && curl_getinfo($curl, CURLINFO_NUM_CONNECTS) > 0;
        if (!is_string($text)) {
            $forbidden = $this->socket !== null && curl_getinfo($curl, CURLINFO_OS_ERRNO) === self::EACCES;
            $cause = $forbidden ? "this user may not open the socket: see --socket-group" : curl_error($curl);
            throw new UnavailableException("no answer from $this->url: $cause");
        }
        $status = curl_getinfo($curl, CURLINFO_RESPONSE_CODE);
        $answer = json_decode($text, true);
        if ($status === 200 && is_array($answer) && ($expect === '' || isset($answer[$expect]))) {
            $this->answered = true;
            return $answer;
        }
        if (!is_string($answer['code'] ?? null) || !is_string($answer['detail'] ?? null)) {
            throw new UnavailableException("$this->url answered $status, and not as the dibs service does");
        }
        $exception = self::exception($status, $answer);
        $this->answered = $this->answered || !$exception instanceof UnavailableException;
        throw $exception;
    }

    /** @return array<int, string> */
    private function address(string $path): array
    {
        if ($this->socket === null) {
            return [CURLOPT_URL => "$this->url/v1/$path"];
        }
        // With a proxy in the environment, curl would speak to the socket as to that proxy.
        return [
            CURLOPT_URL => "http://localhost/v1/$path",
            CURLOPT_UNIX_SOCKET_PATH => $this->socket,
            CURLOPT_PROXY => '',
        ];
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
    private static function exception(int $status, array $problem): DibsException|Notice
    {
        $detail = $problem['detail'];
        $holders = array_map(Hold::fromJson(...), $problem['holders'] ?? []);
        return match (true) {
            $status === 401, $status === 403 => new DeniedException($detail),
            $problem['code'] === 'busy' => new BusyException(
                $detail,
                $holders,
                $problem['elsewhere'] ?? false,
                $problem['cause'] ?? null,
            ),
            $problem['code'] === 'lost' => new LostException(
                $detail,
                $holders,
                $problem['taken_by'] ?? null,
                $problem['taken_by_name'] ?? null,
                $problem['reason'] ?? null,
            ),
            $problem['code'] === 'invalid' => new InvalidException($detail, $problem['field'] ?? null),
            $problem['code'] === Notice::WAITING, $problem['code'] === Notice::DONE => new Notice($problem['code']),
            default => new UnavailableException($detail),
        };
    }
}
