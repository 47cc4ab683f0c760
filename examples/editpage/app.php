<?php

// What order.php takes from its application.

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    require __DIR__ . '/../../clients/php/src/' . strtr(substr($class, strlen('Dibs\\')), '\\', '/') . '.php';
});

$db = new PDO('sqlite:' . getenv('ORDERS'));
$dibs = new Dibs\Client(getenv('DIBS_URL'), getenv('DIBS_SECRET'));
$user = 'ada';
$userName = 'Ada Lovelace';

if ($_SERVER['REQUEST_METHOD'] === 'POST' && ($_SERVER['HTTP_SEC_FETCH_SITE'] ?? 'same-origin') !== 'same-origin') {
    http_response_code(403);
    exit;
}
