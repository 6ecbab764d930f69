package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/blr/blr/contrib/blrplot"
)

func TestEveryFigureCanBeDrawn(t *testing.T) {
	for _, f := range figures {
		panels, err := f.panels()
		if err != nil {
			t.Fatalf("%s: %v", f.name, err)
		}
		for _, p := range panels {
			if err := blrplot.Check(p); err != nil || p.Title.Text == "" {
				t.Errorf("%s: title %q, error %v", f.name, p.Title.Text, err)
			}
		}
	}
}

func TestSavedFigureIsSmallAndRepeatable(t *testing.T) {
	var files [2][]byte
	for i := range files {
		panels, err := curveBands()
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "band.png")
		if err := save(path, 150, panels); err != nil {
			t.Fatal(err)
		}
		if files[i], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(files[0], files[1]) || len(files[0]) > 50_000 {
		t.Errorf("files of %d and %d bytes, want the same small one", len(files[0]), len(files[1]))
	}
}

func TestManualShowsTheFiguresInOrder(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "docs", "plots.md"))
	if os.IsNotExist(err) {
		t.Skip("a module zip holds no manual")
	} else if err != nil {
		t.Fatal(err)
	}
	var shown, drawn []string
	for _, match := range regexp.MustCompile(`\(figures/(\w+)\.png\)`).FindAllSubmatch(page, -1) {
		shown = append(shown, string(match[1]))
	}
	for _, f := range figures {
		drawn = append(drawn, f.name)
	}
	if !slices.Equal(shown, drawn) {
		t.Errorf("the manual shows %v, and the command draws %v", shown, drawn)
	}
}
