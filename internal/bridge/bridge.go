// Package bridge lets the rest of this module reach parts of package blr that
// are not its API. blr fills in these variables, whose types cannot name it.
package bridge

// AsIfLarge is a blr.Option that makes a fit start in float64, as only large
// ones do, so that the oracle can check that path on small problems. It takes
// the place of Workers.
var AsIfLarge any
