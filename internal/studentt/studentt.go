// Package studentt computes the standard Student-t distribution and its limit, the normal.
package studentt
