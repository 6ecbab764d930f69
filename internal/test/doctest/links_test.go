package doctest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	code        = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchorsOf returns the anchors that GitHub gives to the headings of a page.
func anchorsOf(page string) (anchors []string) {
	for _, h := range heading.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	_, pages := readPages(t)
	count := 0
	for path, page := range pages {
		for _, l := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			file, anchor, target := l[1], l[2], path
			if strings.HasPrefix(file, "https://") {
				continue
			}
			count++
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", filepath.Base(path), err)
			} else if anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading for #%s", filepath.Base(path), filepath.Base(target), anchor)
			}
		}
	}
	if count == 0 {
		t.Error("found no link")
	}
}
