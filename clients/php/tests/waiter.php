<?php

declare(strict_types=1);

require __DIR__ . '/support.php';

echo client()->acquire('lock_1', wait: 60, note: 'second')->fence;
