package fields

import "fmt"

// Abridged returns up to most names, and then a count of the others. It may overwrite names.
func Abridged(names []string, most int) []string {
	if len(names) <= most {
		return names
	}
	return append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
}
