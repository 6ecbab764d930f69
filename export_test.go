package blr

// AsIfLarge makes a fit start in float64, as only large ones do, so that the
// oracle can check that path on small problems. It takes the place of Workers.
func AsIfLarge() Option {
	return Option{optWorkers, func(c *config) error {
		c.addedFlops = 1e12
		return nil
	}}
}
