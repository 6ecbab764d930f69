package testkit

import (
	"encoding/json"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/save/codec"
	"github.com/blr/blr/internal/save/record"
)

// AsIfLarge makes a fit start in float64, as only large ones do, so that the
// oracle can check that path on small problems. It takes the place of Workers.
func AsIfLarge() blr.Option {
	return fit.NewOption[blr.Option](fit.OptWorkers, func(c *fit.Config) error {
		c.AsIfLarge = true
		return nil
	})
}

// SealJSON gives altered JSON a valid checksum, if it still holds a record.
func SealJSON(data []byte) []byte {
	for name, r := range map[string]any{
		"Estimate": new(record.Estimate), "Posterior": new(record.Posterior), "Stats": new(record.Stats), "Online": new(record.Online),
	} {
		envelope := struct {
			Type  string
			Model any
		}{Model: r}
		if json.Unmarshal(data, &envelope) == nil && envelope.Type == "blr."+name {
			sealed, _ := codec.JSON(name, r)
			return sealed
		}
	}
	return data
}
