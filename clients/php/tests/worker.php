<?php

// Carries out an order of the cases that all clients share. clients/worker_test.go describes it.

declare(strict_types=1);

use Dibs\{Client, DibsException, Lease};

require __DIR__ . '/support.php';

$order = json_decode($argv[1], true);
$terms = ['wait' => $order['wait'] < 0 ? INF : $order['wait'], 'ttl' => $order['ttl']];
foreach ($order['options'] as $option => $value) {
    $terms[$option === 'max_queue' ? 'maxQueue' : $option] = $value;
}

$add = function (Lease $lease) use ($order): void {
    $count = (int) file_get_contents($order['counter']);
    usleep(20_000);
    $lease->keepAlive();
    file_put_contents($order['counter'], $count + 1);
};

$work = function (Lease $lease): void {
    echo 'held ', implode(',', array_column($lease->holds, 'name')), " $lease->fence ";
    echo '[', implode(', ', $lease->slots), "]\n";
    while (!file_exists('return')) {
        if (file_exists('throw')) {
            throw new DomainException();
        }
        $began = (int) (microtime(true) * 1000);
        usleep(20_000);
        $lease->keepAlive();
        file_put_contents('step', $began);
    }
};

try {
    $dibs = new Client($order['url'], $order['secret'], $order['timeout']);
    if ($order['once']) {
        exit($dibs->once($order['name'], $work, ...$terms) ? "returned\n" : "skipped\n");
    }
    do {
        $dibs->withLock($order['name'], $order['counter'] ? $add : $work, ...$terms);
        echo $order['counter'] ? "added\n" : '';
    } while ($order['counter'] && !file_exists('return'));
    echo "returned\n";
} catch (DomainException) {
    echo "threw\n";
} catch (DibsException $failure) {
    $code = strtolower(substr($failure::class, strlen('Dibs\\'), -strlen('Exception')));
    echo $code, ' ', $failure->cause ?? $failure->reason ?? '', "\n";
    fwrite(STDERR, $failure->getMessage());
}
