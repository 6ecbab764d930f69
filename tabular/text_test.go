package tabular_test

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type savable interface {
	json.Marshaler
	json.Unmarshaler
	encoding.BinaryMarshaler
}

func TestIntegersInJSONMayBeSpelledAsFloats(t *testing.T) {
	// The level looks like an integer, and must stay as it is.
	table := testkit.Must(tabular.Fit(cells(30, func(i int) string { return fmt.Sprint("a 1,", i/10) }), "Y"))
	root := testkit.Must(blr.Fit(mat.NewDense(4, 1, []float64{1, 2, 3, 5}), []float64{1, 3, 2, 7}))
	old := new(tabular.Model[anyRow])
	if err := old.UnmarshalJSON(testkit.Must(os.ReadFile("../testdata/tabular1/levels.json"))); err != nil {
		t.Fatal(err)
	}
	integer := regexp.MustCompile(`(?m)^(\s*(?:"\w+": )?-?\d+)(,?)$`)
	for _, m := range []savable{table, testkit.Must(table.Online()), root, old} {
		want := testkit.Must(m.MarshalBinary())
		indented := testkit.Must(json.MarshalIndent(m, "", " "))
		for _, suffix := range []string{".0", "e0", ".000E+00"} {
			err := m.UnmarshalJSON(integer.ReplaceAll(indented, []byte("${1}"+suffix+"${2}")))
			if err != nil || !bytes.Equal(testkit.Must(m.MarshalBinary()), want) {
				t.Errorf("%T with %s does not load the same: %v", m, suffix, err)
			}
		}
	}
	data := testkit.Must(table.MarshalJSON())
	for _, bad := range []string{"1.5", "1e300", "1e999", `"1"`, "true"} {
		err := table.UnmarshalJSON(bytes.Replace(data, []byte(`"width":1`), []byte(`"width":`+bad), 1))
		failsWith(t, err, blr.ErrFormat, "model.layout.inputs[0].width is "+bad+", want an integer")
	}
}

func TestLongNamesAreAbridged(t *testing.T) {
	long := func(end string) string { return strings.Repeat("é€", 20_000) + end }
	target, label, number, constant := long("y"), long("g"), long("x"), long("c")
	var rows []anyRow
	for i, c := range cells(60, func(i int) float64 { return float64(i) }) {
		rows = append(rows, anyRow{target: c.Y, label: long(fmt.Sprint("level", i%3)), number: c.V, constant: 1})
	}
	rows[0][number] = 1e6
	m := testkit.Must(tabular.Fit(rows, target, tabular.Fixed(label, constant), tabular.Smooth(number)))
	s := testkit.Must(m.Summary())
	if !slices.ContainsFunc(s.Fixed, func(c tabular.Coefficient) bool { return strings.Contains(c.Name, long("level2")) }) {
		t.Error("the summary's own fields lack the whole name")
	}
	text := s.String()
	if len(s.Warnings) < 2 || !strings.Contains(text, "level2") || !strings.Contains(text, strings.Join(s.Warnings, "\nWarning: ")) {
		t.Errorf("the text lacks the end of a name, or some of a warning:\n%.3000s", text)
	}

	texts := append(strings.Split(text, "\n"), m.String())
	for _, err := range []error{
		errorOf(m.Outcome(anyRow{})),
		errorOf(m.Outcome(anyRow{label: long("new"), number: 1, constant: 1})),
		errorOf(m.Outcome(anyRow{label: long("level1"), number: json.Number(long("?")), constant: 1})),
		errorOf(m.Profile(long("unknown"), 2)),
		errorOf(tabular.Fit(rows, long("unknown"))),
		errorOf(tabular.Fit(rows, target, tabular.Smooth(target))),
	} {
		texts = append(texts, err.Error())
	}
	for _, line := range texts {
		if utf8.RuneCountInString(line) > 600 || !utf8.ValidString(line) || strings.Contains(line, `\x`) {
			t.Errorf("got %d bytes: %.600s", len(line), line)
		}
	}
}

func errorOf[V any](_ V, err error) error { return err }
