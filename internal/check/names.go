package check

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// Abridge returns a name of up to 120 characters as it is, and a longer one without its middle.
// The end stays, since paths and URLs often differ only there.
func Abridge(name string) string {
	const most, head, tail = 120, 60, 30
	length := utf8.RuneCountInString(name)
	if length <= most {
		return name
	}
	return name[:offsetOf(name, head)] + "…" + name[offsetOf(name, length-tail):]
}

// offsetOf returns the offset in bytes of character k.
func offsetOf(text string, k int) int {
	for offset := range text {
		if k == 0 {
			return offset
		}
		k--
	}
	return len(text)
}

// Sprintf is [fmt.Sprintf], but abridges each string that %q quotes, alone or in a slice.
func Sprintf(format string, args ...any) string {
	if false {
		_ = fmt.Sprintf(format, args...) // This makes go vet check the formats of callers.
	}
	shown := slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			shown[i] = quotable(arg)
		case []string:
			list := make([]quotable, len(arg))
			for k, text := range arg {
				list[k] = quotable(text)
			}
			shown[i] = list
		}
	}
	return fmt.Sprintf(format, shown...)
}

// A quotable is a string that is abridged if it is quoted.
type quotable string

func (q quotable) Format(f fmt.State, verb rune) {
	text := string(q)
	if verb == 'q' {
		text = Abridge(text)
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), text)
}
