package record_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/internal/test/testkit"
)

func encode(r *record.Posterior) []byte { return testkit.Must(json.Marshal(r)) }

func TestEachFormComesBackWhole(t *testing.T) {
	p := testkit.NewLevelsProblem()
	for name, sol := range p.EachForm() {
		saved := record.OfSolution(sol)
		var l record.Loader
		loaded := l.Solution(saved)
		if l.Err != nil {
			t.Fatalf("%s: %v", name, l.Err)
		}
		if reflect.TypeOf(loaded.Form) != reflect.TypeOf(sol.Form) || !bytes.Equal(encode(record.OfSolution(loaded)), encode(saved)) {
			t.Errorf("%s: the loaded solution saves as another record", name)
		}
		for i, x := range testkit.RowsOf(p.X) {
			wantMean, wantStdErr := model.NewReader(sol).At(x)
			if mean, stdErr := model.NewReader(loaded).At(x); mean != wantMean || stdErr != wantStdErr {
				t.Errorf("%s: row %d is %v ± %v, want %v ± %v", name, i, mean, stdErr, wantMean, wantStdErr)
			}
		}
	}
}

// eachList visits every slice under v that is not empty.
func eachList(v reflect.Value, path string, visit func(path string, list reflect.Value)) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			eachList(v.Field(i), path+"."+v.Type().Field(i).Name, visit)
		}
	case reflect.Slice:
		if v.Len() > 0 {
			visit(path, v)
		}
	}
}

func TestListsOfTheWrongLengthAreRefused(t *testing.T) {
	for name, sol := range testkit.NewLevelsProblem().EachForm() {
		saved, lists := new(record.Posterior), 0
		testkit.OK(json.Unmarshal(encode(record.OfSolution(sol)), saved))
		eachList(reflect.ValueOf(saved), name, func(path string, list reflect.Value) {
			if path == "sparse dual.Slope.Hi" { // Its length is D, and sparse rows may leave the last columns empty.
				return
			}
			whole := reflect.ValueOf(list.Interface())
			for _, damaged := range []reflect.Value{whole.Slice(0, whole.Len()-1), reflect.Append(whole, whole.Index(0))} {
				list.Set(damaged)
				var l record.Loader
				if l.Solution(saved); l.Err == nil {
					t.Errorf("%s loads with %d entries for %d", path, damaged.Len(), whole.Len())
				}
			}
			list.Set(whole)
			lists++
		})
		if lists < 6 {
			t.Errorf("%s has only %d lists", name, lists)
		}
	}
}

func TestARecordHasExactlyOneForm(t *testing.T) {
	solutions := testkit.NewLevelsProblem().EachForm()
	none, two := record.OfSolution(solutions["primal"]), record.OfSolution(solutions["primal"])
	none.Primal, two.Dual = nil, record.OfSolution(solutions["dual"]).Dual
	for _, saved := range []*record.Posterior{none, two} {
		var l record.Loader
		if l.Solution(saved); l.Err == nil || !strings.Contains(l.Err.Error(), "the form") {
			t.Errorf("the error is %v, want one about the form", l.Err)
		}
	}
}
