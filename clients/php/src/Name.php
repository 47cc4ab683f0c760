<?php

declare(strict_types=1);

namespace Dibs;

/** Builds the names of records, so that no two records share one. */
final class Name
{
    /** The name that Go's dibs.Record gives: ("order", 9) is "order/9". */
    public static function record(string $kind, int|string $id): string
    {
        return strtr($kind, ['%' => '%25', '/' => '%2F']) . '/' . $id;
    }

    /**
     * The name that the old PHP lock classes use, under the key prefix "str_exlock_" or
     * "str_lock_": ("order", 9) is "order_9".
     *
     * @throws InvalidException for an id with an underscore, whose name another pair would share
     */
    public static function php(string $biz, int|string $id): string
    {
        $id = Input::label('id', $id, 512);
        if (str_contains($id, '_')) {
            throw InvalidException::of('id', "must not contain an underscore: another record could be {$biz}_$id too");
        }
        return Input::label('biz', $biz, 512) . '_' . $id;
    }
}
