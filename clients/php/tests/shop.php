<?php

// A small application that was written for the old lock classes. Each run is one request:
// php shop.php old|moved ACTION ARGUMENTS-AS-JSON

declare(strict_types=1);

use Dibs\Legacy;
use Dibs\Tests\Old;

require __DIR__ . '/support.php';

$data = redis();

// These lines are all that the move changes.
if ($argv[1] === 'old') {
    $records = new Old\RecordLocks($data);
    $named = new Old\NamedLocks($data, bin2hex(random_bytes(8)));
} else {
    $records = new Legacy\RecordLocks(client());
    $named = new Legacy\NamedLocks(client());
}

$actions = [
    'open' => function (int $order, int|string $user, int $seconds) use ($records): string {
        if ($records->lockEx('audit_narrator', $order, $user, $seconds)) {
            return 'yours';
        }
        $info = $records->getLockInfo('audit_narrator', $order);
        $when = time() - $info->localTime < 300 ? 'just now' : 'long ago';
        return "$info->uid opened $info->biz $info->recordID $when";
    },
    'save' => fn (int $order, int|string $user, string $text): string
        => $records->isHoldLock('audit_narrator', $order, $user) && $data->set("text:$order", $text)
            ? 'saved' : 'refused',
    'close' => fn (int $order, int|string $user): string
        => $records->unlockEx('audit_narrator', $order, $user) ? 'closed' : 'refused',
    'status' => fn (int $order): string => $records->getLockInfo('audit_narrator', $order) === false ? 'free' : 'open',
    'start export' => fn (int $order): string => $records->lock('export', $order) ? 'started' : 'running',
    'end export' => fn (int $order): string => $records->unlock('export', $order) ? 'ended' : 'not running',
    'sell' => function (int $times) use ($named, $data): string {
        for (; $times > 0; $times--) {
            if (!$named->lock('lock_stock', 30, 6000, 0.01)) {
                return 'gave up';
            }
            $sold = (int) $data->get('sold');
            usleep(5000);
            $data->set('sold', $sold + 1);
            if (!$named->unlock('lock_stock')) {
                return 'lost the lock';
            }
        }
        return $named->unlock('lock_stock') ? 'freed it twice' : 'sold';
    },
];

echo $actions[$argv[2]](...json_decode($argv[3]));
