package main

import (
	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

// predictions are one model's answers for some rows. A fit of a matrix or a peer
// gives Student-t distributions, and a tabular model gives outcomes; the other field is nil.
type predictions struct {
	studentTs []blr.Prediction
	outcomes  []tabular.Outcome
}

func (p *predictions) add(more predictions) {
	p.studentTs = append(p.studentTs, more.studentTs...)
	p.outcomes = append(p.outcomes, more.outcomes...)
}

func (p predictions) pick(rows []int) predictions {
	if p.outcomes != nil {
		return predictions{outcomes: pick(p.outcomes, rows)}
	}
	return predictions{studentTs: pick(p.studentTs, rows)}
}

func (p predictions) mean(row int) float64 {
	if p.outcomes != nil {
		return p.outcomes[row].Mean()
	}
	return p.studentTs[row].Mean
}

func (p predictions) score(y []float64) (blr.Scores, error) {
	if p.outcomes != nil {
		scores, err := tabular.Score(p.outcomes, y)
		return scores.Scores, err
	}
	return blr.Score(p.studentTs, y)
}
