// Package database tests blr on the rows of a real database. It is a module of
// its own, so that users of blr never depend on its driver.
package database
