package database

import (
	"database/sql"
	"errors"
	"iter"
	"math"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type order struct {
	Shop         int64
	Items, Spend sql.NullFloat64
}

// Spend is 2 for each item, plus the shop's number modulo 5, plus noise. The rows are more than the sample holds.
const (
	orders = 110_000
	create = `CREATE TABLE orders AS
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
		SELECT i AS id, i / 11 AS shop, i % 7 AS items, 2 * (i % 7) + i / 11 % 5 + (i * i % 1009 - 504) / 500.0 AS spend FROM n`
	query = "SELECT shop, items, spend FROM orders ORDER BY id"
)

func scan(open func() (*sql.Rows, error)) iter.Seq2[order, error] {
	return func(yield func(order, error) bool) {
		rows, err := open()
		if err != nil {
			yield(order{}, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var o order
			err := rows.Scan(&o.Shop, &o.Items, &o.Spend)
			if !yield(o, err) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(order{}, err)
		}
	}
}

func TestFitSeqFromSQLite(t *testing.T) {
	db := testkit.Must(sql.Open("sqlite", filepath.Join(t.TempDir(), "orders.db")))
	defer db.Close()
	testkit.Must(db.Exec(create, orders))
	fit := func(open func() (*sql.Rows, error)) (*tabular.Model[order], error) {
		return tabular.FitSeq(scan(open), "Spend", tabular.Fixed("Items"), tabular.Factor("Shop"), tabular.Normal())
	}
	again := func() (*sql.Rows, error) { return db.Query(query) }

	summary := testkit.Must(testkit.Must(fit(again)).Summary())
	if slope := summary.Fixed[1].Dist; summary.N != orders || summary.Terms[0].Size != orders/11 || !(math.Abs(slope.Mean-2) < 4*slope.Scale) {
		t.Errorf("got\n%v", summary)
	}

	spent := testkit.Must(again())
	if _, err := fit(func() (*sql.Rows, error) { return spent, nil }); !errors.Is(err, blr.ErrNoData) || !strings.Contains(err.Error(), "query again") {
		t.Errorf("rows that were read once gave %v", err)
	}

	_, err := fit(func() (*sql.Rows, error) {
		testkit.Must(db.Exec("UPDATE orders SET shop = shop + 1 WHERE id = 500"))
		return again()
	})
	if !errors.Is(err, blr.ErrOption) || !strings.Contains(err.Error(), `"Shop"`) {
		t.Errorf("rows that change gave %v", err)
	}

	testkit.Must(db.Exec("UPDATE orders SET items = NULL WHERE id = 105000"))
	var bad *tabular.RowError
	if _, err := fit(again); !errors.As(err, &bad) || bad.Row != 105_000 || bad.Field != "Items" {
		t.Errorf("a NULL gave %v", err)
	}

	tx := testkit.Must(db.Begin())
	testkit.OK(tx.Rollback())
	if _, err := fit(func() (*sql.Rows, error) { return tx.Query(query) }); !errors.Is(err, sql.ErrTxDone) {
		t.Errorf("a finished transaction gave %v", err)
	}
}
