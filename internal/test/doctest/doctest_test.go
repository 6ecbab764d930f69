// Package doctest runs the Go code in the README and the manual, and follows their links.
package doctest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var contrib = flag.Bool("contrib", false, "also run the code that needs blrplot, blrbeam or SQLite; Linux, as root")

// A block of Go may be followed by a block of text, which is its output.
var codeBlock = regexp.MustCompile("(?s)```go\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// A block whose fence names a file, as in "go serve.go", is one file of its page's
// program. A block of text after one of them is the output of the whole.
var fileBlock = regexp.MustCompile("(?s)```\\w+ (\\w+\\.\\w+)\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// program holds a block that is not a whole program, with x and y from the README.
const program = `package main

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/blr/blr"
	"gonum.org/v1/gonum/mat"
)

var (
	x = mat.NewDense(6, 1, []float64{1, 2, 3, 4, 5, 6})
	y = []float64{1.1, 1.9, 3.2, 3.8, 5.1, 5.9}

	_, _, _ = json.Marshal, fmt.Sprint, log.Fatal
)

func main() {
%s}
`

// readPages returns the root of the module, and the text of each page by its path.
func readPages(t *testing.T) (root string, pages map[string]string) {
	root, _ = filepath.Abs("../../..")
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	pages = map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return root, pages
}

// An example is the files of a program by their names, and what it prints, if the page says.
type example struct {
	files map[string]string
	want  string
}

func examplesOf(page string) (examples []example) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		code := block[1]
		if !strings.Contains(code, "package main") {
			code = fmt.Sprintf(program, code)
		}
		examples = append(examples, example{map[string]string{"main.go": code}, block[2]})
	}
	whole := example{files: map[string]string{}}
	for _, block := range fileBlock.FindAllStringSubmatch(page, -1) {
		whole.files[block[1]] = block[2]
		whole.want += block[3]
	}
	if len(whole.files) > 0 {
		examples = append(examples, whole)
	}
	return examples
}

func TestCodeInTheDocsRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program for each block")
	}
	root, pages := readPages(t)
	count := 0
	for path, page := range pages {
		for _, e := range examplesOf(page) {
			count++
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				if got := run(t, root, e.files); e.want != "" && got != e.want {
					t.Errorf("printed\n%s\nwant\n%s", got, e.want)
				}
			})
		}
	}
	if count == 0 {
		t.Error("found no code")
	}
}

// run builds the files in the module that they need, and returns what the program prints in their folder.
func run(t *testing.T, root string, files map[string]string) string {
	dir, module := t.TempDir(), root
	command := []string{filepath.Join(dir, "program.exe")}
	build := []string{"go", "build", "-o", command[0]}
	for name, text := range files {
		nested := regexp.MustCompile(`contrib/blr\w+`).FindString(text)
		if strings.Contains(text, "modernc.org/sqlite") {
			nested = "internal/test/database"
		}
		if nested != "" {
			if !*contrib {
				t.Skip("needs -contrib")
			}
			module = filepath.Join(root, nested)
		}
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if filepath.Ext(name) == ".go" {
			build = append(build, path)
		}
	}
	output(t, module, build...)
	if strings.HasSuffix(module, "blrbeam") { // its runner listens on every interface
		command = []string{filepath.Join(root, ".ci", "loopback-only"), command[0], "-runner=prism"}
	}
	return output(t, dir, command...)
}

func output(t *testing.T, dir string, command ...string) string {
	var stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return string(stdout)
}
