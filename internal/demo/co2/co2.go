// Package co2 embeds the concentration of carbon dioxide at Mauna Loa, by month
// from 1958 to 2001.
//
// The data are Keeling and Whorf's: monthly means of the public-domain weekly
// series that is distributed with statsmodels.
package co2

import (
	_ "embed"
	"fmt"
	"strings"
)

//go:embed co2.csv
var table string

// A Month is the mean concentration in parts per million, and the middle of
// its month as a fractional year.
type Month struct{ Year, CO2 float64 }

// Load returns the months in order. Those without a measurement are left out.
func Load() []Month {
	lines := strings.Fields(table)[1:]
	months := make([]Month, len(lines))
	for i, line := range lines {
		if _, err := fmt.Sscanf(line, "%g,%g", &months[i].Year, &months[i].CO2); err != nil {
			panic(err) // the file is part of the program
		}
	}
	return months
}
