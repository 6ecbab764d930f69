package blrplot

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/blr/blr/tabular"
)

const maxNameRunes = 36

// shortName keeps both ends of a name, since a By at its end may be all that sets it apart.
func shortName(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		name = strconv.Quote(name)
	}
	if runes := []rune(name); len(runes) > maxNameRunes {
		const tail = maxNameRunes / 3
		return string(runes[:maxNameRunes-tail-1]) + "…" + string(runes[len(runes)-tail:])
	}
	return name
}

// termPattern matches the kind of a term, its fields and any By.
var termPattern = regexp.MustCompile(`^(\w+)\((.*?)\)(?:\.Damped\(\))?(?:\.By\((.*)\))?$`)

// plainName calls a term by its fields, for a reader who does not know the calls.
func plainName(term string) string {
	if term == "AllowMissing" {
		return "missing values"
	}
	match := termPattern.FindStringSubmatch(term)
	if match == nil {
		return term
	}
	kind, name, by := match[1], match[2], match[3]
	switch kind {
	case "Fixed", "Linear", "Smooth", "Factor":
	case "Surface":
		name += " together"
	case "Trend":
		name += ": trend"
	case "Calendar":
		name += ": cycles"
	default:
		return term
	}
	if by != "" {
		name += " by " + by
	}
	return name
}

// renamePlainly gives each part its plain name, unless another would have the same.
func renamePlainly(parts []tabular.Contribution) {
	uses := map[string]int{}
	for _, part := range parts {
		uses[plainName(part.Term)]++
	}
	for i, part := range parts {
		if name := plainName(part.Term); uses[name] == 1 {
			parts[i].Term = name
		}
	}
}
