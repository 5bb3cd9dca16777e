<?php

declare(strict_types=1);

require __DIR__ . '/../../autoload.php';

if (isset($_GET['logs'])) {
    ini_set('error_log', $_GET['logs'] . '/' . getmypid());
}
$start = microtime(true);
$decision = (new Sluicegate\Limiter('page', '1000/hour'))->consume($_GET['key'] ?? 'a');
echo json_encode(['worker' => getmypid(), 'seconds' => microtime(true) - $start] + get_object_vars($decision));
