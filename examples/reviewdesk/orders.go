package main

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"

	_ "modernc.org/sqlite"
)

//go:embed schema.sql
var schema string

// errRefused means that a statement's conditions kept it from the row.
var errRefused = errors.New("the database refused the write")

type order struct {
	ID, Version           int64
	Address, Note, Status string
	Lines                 []line
}

const columns = "id, version, lines, address, note, status"

func scan(row interface{ Scan(...any) error }) (o order, err error) {
	var lines []byte
	if err := row.Scan(&o.ID, &o.Version, &lines, &o.Address, &o.Note, &o.Status); err != nil {
		return o, err
	}
	err = json.Unmarshal(lines, &o.Lines)
	return o, err
}

// Lock gives the name of the order's lock.
func (o order) Lock() string { return lockName(o.ID) }

// orders is the database. It never asks dibs anything: the version is enough.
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

// save writes the order if nobody has since the version that it names.
func (db orders) save(ctx context.Context, o order) error {
	lines, err := json.Marshal(o.Lines)
	if err != nil {
		return err
	}
	return changedOne(db.ExecContext(ctx,
		"UPDATE orders SET lines = ?, address = ?, note = ?, status = ?, version = version + 1 WHERE id = ? AND version = ? AND status <> 'shipped'",
		string(lines), o.Address, o.Note, o.Status, o.ID, o.Version))
}

// ship marks all the orders shipped, or none. What the user has shipped already
// counts, so that a second click is not refused.
func (db orders) ship(ctx context.Context, user string, ids map[string]int64) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := changedOne(tx.ExecContext(ctx,
			`UPDATE orders SET status = 'shipped', shipper = ?1, version = version + 1
			WHERE id = ?2 AND (status = 'approved' OR status = 'shipped' AND shipper = ?1)`, user, id))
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
