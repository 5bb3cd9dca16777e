<?php

/** For PHP's own web server. It answers with the statuses in the query, one for each request, and then 200. */

declare(strict_types=1);

$body = file_get_contents('php://input');
file_put_contents($_GET['log'], "$body\n", FILE_APPEND);
http_response_code((int) ($_GET['statuses'][count(file($_GET['log'])) - 1] ?? 200));
header('Retry-After: 7');
echo strlen($body);
