package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"

	_ "modernc.org/sqlite"
)

//go:embed schema.sql
var schema string

// errRefused means that a statement's conditions kept it from the row.
var errRefused = errors.New("the database refused the write")

type order struct {
	ID, Cents                    int64
	Items, Address, Note, Status string
}

const columns = "id, cents, items, address, note, status"

func scan(row interface{ Scan(...any) error }) (o order, err error) {
	err = row.Scan(&o.ID, &o.Cents, &o.Items, &o.Address, &o.Note, &o.Status)
	return o, err
}

// Lock gives the name of the order's lock.
func (o order) Lock() string { return lockName(o.ID) }

// Total gives the price, for people.
func (o order) Total() string { return fmt.Sprintf("$%d.%02d", o.Cents/100, o.Cents%100) }

// orders is the database. It never asks dibs anything: the fence is enough.
type orders struct{ *sql.DB }

func openOrders(ctx context.Context, file string) (orders, error) {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return orders{}, err
	}
	db.SetMaxOpenConns(1) // each connection to :memory: would be a database of its own
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return orders{}, errors.Join(err, db.Close())
	}
	return orders{db}, nil
}

func (db orders) all(ctx context.Context) (all []order, err error) {
	rows, err := db.QueryContext(ctx, "SELECT "+columns+" FROM orders ORDER BY id")
	if err != nil {
		return nil, err
	}
	for err == nil && rows.Next() {
		var o order
		o, err = scan(rows)
		all = append(all, o)
	}
	return all, errors.Join(err, rows.Err(), rows.Close())
}

func (db orders) get(ctx context.Context, id int64) (order, error) {
	return scan(db.QueryRowContext(ctx, "SELECT "+columns+" FROM orders WHERE id = ?", id))
}

// open raises the row's fence and reads the row, in one statement. Were the fence
// raised only by a save, an old holder could still write between the new one's
// read and save, and that write would be lost.
func (db orders) open(ctx context.Context, id int64, holder string, fence int64) (order, error) {
	o, err := scan(db.QueryRowContext(ctx,
		"UPDATE orders SET fence = ?1, holder = ?2 WHERE id = ?3 AND fence <= ?1 RETURNING "+columns, fence, holder, id))
	if errors.Is(err, sql.ErrNoRows) {
		err = errRefused
	}
	return o, err
}

// save writes the order if the hold is the last to have opened it. Fences are
// public, so the holder has to match too.
func (db orders) save(ctx context.Context, o order, holder string, fence int64) error {
	return changedOne(db.ExecContext(ctx,
		"UPDATE orders SET address = ?, note = ?, status = ? WHERE id = ? AND fence = ? AND holder = ? AND status <> 'shipped'",
		o.Address, o.Note, o.Status, o.ID, fence, holder))
}

// ship marks all the orders shipped, or none. It takes a fence for each id.
// What the holder has shipped already counts, so that a second click is not refused.
func (db orders) ship(ctx context.Context, holder string, fences map[int64]int64) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for id, fence := range fences {
		err := changedOne(tx.ExecContext(ctx,
			`UPDATE orders SET status = 'shipped', fence = max(fence, ?1), holder = ?2
			WHERE id = ?3 AND (status = 'approved' AND fence <= ?1 OR status = 'shipped' AND holder = ?2)`, fence, holder, id))
		if err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

func changedOne(result sql.Result, err error) error {
	if err != nil {
		return err
	}
	n, err := result.RowsAffected()
	if err == nil && n != 1 {
		return errRefused
	}
	return err
}
