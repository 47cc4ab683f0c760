<?php

require 'app.php'; // yours: it sets $db, $dibs and $user

$form = $db->query('SELECT version, note FROM orders WHERE id = 9')->fetch();
if ($_SERVER['REQUEST_METHOD'] === 'POST') {
    try {
        $dibs->check('order/9', $user, $_POST['dibs_fence'] ?? '', $_POST['dibs_tab'] ?? '');
        $save = $db->prepare('UPDATE orders SET note = ?, version = version + 1 WHERE id = 9 AND version = ?');
        $save->execute([$_POST['note'], $_POST['version']]);
        if ($save->rowCount() === 1) {
            header('Location: order.php', response_code: 303);
            exit;
        }
        $problem = 'The order has changed.';
    } catch (Dibs\DibsException $refusal) {
        $problem = $refusal->getMessage();
    }
    http_response_code(422);
    $form = $_POST; // as it was posted, with its old version
}
?>
<!doctype html>
<meta name="dibs-service" content="<?= htmlspecialchars(getenv('DIBS_URL')) ?>">
<meta name="dibs-token" content="<?= $dibs->token($user, prefixes: ['order/']) ?>">
<script type="module" src="/dibs.js"></script>
<?= isset($problem) ? '<p role="alert">Not saved: ' . htmlspecialchars($problem) . '</p>' : '' ?>
<form method="post">
  <dibs-claim name="order/9" version="version" src="order.php"></dibs-claim>
  <input type="hidden" name="version" value="<?= (int) $form['version'] ?>">
  <label>Note <input name="note" value="<?= htmlspecialchars($form['note']) ?>"></label>
  <button>Save</button>
</form>
