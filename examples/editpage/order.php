<?php

require 'app.php'; // yours: it sets $db, $dibs, $user and $userName, and refuses forged posts

if (isset($_GET['token'])) {
    header('Cache-Control: no-store');
    exit($dibs->token($user, $userName, prefixes: ['order/']));
}
$form = $db->query('SELECT version, note FROM orders WHERE id = 9')->fetch();
if ($_SERVER['REQUEST_METHOD'] === 'POST') {
    $form = $_POST + ['version' => 0, 'note' => '', 'dibs_fence' => '', 'dibs_tab' => ''];
    $claim = ['order/9', $user, $form['dibs_fence'], $form['dibs_tab']];
    try {
        $dibs->check(...$claim);
        $save = $db->prepare('UPDATE orders SET note = ?, version = version + 1 WHERE id = 9 AND version = ?');
        $save->execute([$form['note'], $form['version']]);
        $problem = $save->rowCount() === 1 ? null : 'The order has changed.';
    } catch (Dibs\DibsException $refusal) {
        $problem = $refusal->userMessage();
    }
    if ($problem === null) {
        try {
            $dibs->release(...$claim);
        } catch (Dibs\DibsException) {
            // The save stands, and the claim lapses.
        }
        header('Location: order.php', response_code: 303);
        exit;
    }
    http_response_code(422); // with the form as it was posted, and its old version
}
?>
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Order 9</title>
<meta name="dibs-service" content="<?= htmlspecialchars(getenv('DIBS_URL')) ?>">
<meta name="dibs-token-url" content="order.php?token">
<script type="module" src="/dibs.js"></script>
<?= isset($problem) ? '<p role="alert">Not saved. ' . htmlspecialchars($problem) . '</p>' : '' ?>
<form method="post">
  <dibs-claim name="order/9" version="version" src="order.php"></dibs-claim>
  <input type="hidden" name="version" value="<?= (int) $form['version'] ?>">
  <label>Note <input name="note" value="<?= htmlspecialchars($form['note']) ?>"></label>
  <button>Save</button>
</form>
