package tabular_test

import (
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func TestALargePanelIsRefusedBeforeItAllocates(t *testing.T) {
	rows := panelRows(1, 26_000, 1)
	for i := range rows {
		rows[i].User, rows[i].Item = i%20_000, i%13_000
	}
	user := tabular.Factor("User")
	item := tabular.Factor("Item")
	for name, parts := range map[string][]tabular.Part{
		"Factor(Item).By(User)": {user, item, item.By("User")},
		"Smooth(X).By(User)":    {user, tabular.Smooth("X").Size(120).By("User")},
	} {
		var err error
		bytes := testkit.Allocated(func() { _, err = tabular.Fit(rows, "Y", parts...) })
		failsWith(t, err, blr.ErrTooLarge, name, `each of the 20000 levels of "User"`, "GiB")
		if bytes > 200<<20 {
			t.Errorf("%s: the refusal took %d bytes", name, bytes)
		}
	}
}
