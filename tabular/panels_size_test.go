package tabular_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

func TestALargePanelBlamesTheTermThatHasNoRoom(t *testing.T) {
	rows := panelRows(1, 26_000, 1)
	for i := range rows {
		rows[i].User, rows[i].Item = i%20_000, i%13_000
	}
	user := tabular.Factor("User")
	for name, parts := range map[string][]tabular.Part{
		"Factor(Item)":       {user, tabular.Smooth("X").By("User"), tabular.Factor("Item")},
		"Smooth(X).By(User)": {user, tabular.Smooth("X").Size(100).By("User")},
	} {
		if _, err := tabular.Fit(rows, "Y", parts...); !errors.Is(err, blr.ErrTooLarge) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want ErrTooLarge for %s", err, name)
		} else if strings.Contains(err.Error(), `each level of "User"`) != strings.HasSuffix(name, "By(User)") {
			t.Errorf("%v: that is the wrong limit", err)
		}
	}
}
