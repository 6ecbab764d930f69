package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blr/blr/internal/test/tables"
)

var (
	//go:embed service.py
	serviceScript string

	servicePeer = &peer{program: python, script: serviceScript, needs: "catboost and lightgbm", threads: 1}
	idFields    = flag.String("ids", "id,policyID,flight,s,d,dept", "service and quantiles: the integer fields that the peers read as labels")
)

// A serviceSplit is what service.py fits and predicts: quantiles if it has levels, and otherwise means.
type serviceSplit struct {
	boostingSplit
	Levels []float64
}

// A serviceAnswer is that of service.py.
type serviceAnswer struct {
	boosted
	Quantiles [][]float64 // for each level, of each row
}

func askServicePeer(t *tables.Table, levels []float64) (serviceAnswer, error) {
	s := t.LastFifth()
	rows, labels := peerFeatures(t)
	cut := len(s.Train)
	split := boostingSplit{Kind: kindOf(t), Train: rows[:cut], Test: rows[cut:], Y: slices.Concat(cells(s.Train, t.Target())...), Labels: labels}
	var answer serviceAnswer
	line, err := servicePeer.ask(string(must(json.Marshal(serviceSplit{split, levels}))))
	err = cmp.Or(err, json.Unmarshal([]byte(line), &answer))
	if err != nil {
		return answer, fmt.Errorf("the peer on %s: %w", t.Name, err)
	}
	return answer, nil
}

// peerFeatures returns the inputs as a user of trees would prepare them, and the columns that are labels.
func peerFeatures(t *tables.Table) (rows [][]any, labels []int) {
	rows = make([][]any, len(t.Rows))
	labels = []int{}
	for _, field := range t.Fields[:len(t.Fields)-1] {
		isLabel := t.IsLabel(field) || slices.Contains(strings.Split(*idFields, ","), field)
		if isLabel {
			labels = append(labels, len(rows[0]))
		}
		isTime := slices.ContainsFunc(t.Rows, func(row tables.Row) bool {
			_, ok := row[field].(time.Time)
			return ok
		})
		for i, row := range t.Rows {
			value := row[field]
			switch {
			case isTime:
				rows[i] = append(rows[i], timeFeatures(value)...)
			case isLabel && value != nil:
				rows[i] = append(rows[i], fmt.Sprint(value))
			default:
				rows[i] = append(rows[i], value)
			}
		}
	}
	return rows, labels
}

func timeFeatures(value any) []any {
	t, ok := value.(time.Time)
	if !ok {
		return make([]any, 4)
	}
	return []any{t.Unix(), t.Hour(), int(t.Weekday()), t.YearDay()}
}
