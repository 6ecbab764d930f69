// Package doctest compiles and runs the Go code in the README and the manual.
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

var contrib = flag.Bool("contrib", false, "also run the code that needs blrplot or blrbeam; Linux, as root")

// A block of Go may be followed by a block of text, which is its output.
var codeBlock = regexp.MustCompile("(?s)```go\n(.*?)```\n(?:\n```text\n(.*?)```)?")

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

func TestCodeInTheDocsRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program for each block")
	}
	root, _ := filepath.Abs("../../..")
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	blocks := 0
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range codeBlock.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
			blocks++
			t.Run(filepath.Base(page), func(t *testing.T) {
				t.Parallel()
				if got, want := run(t, root, block[1]), block[2]; want != "" && got != want {
					t.Errorf("printed\n%s\nwant\n%s", got, want)
				}
			})
		}
	}
	if blocks == 0 {
		t.Error("found no code")
	}
}

// run builds code in the module that it needs, and returns what it prints.
func run(t *testing.T, root, code string) string {
	dir, module := t.TempDir(), root
	command := []string{filepath.Join(dir, "program.exe")}
	if name := regexp.MustCompile(`contrib/blr\w+`).FindString(code); name != "" {
		if !*contrib {
			t.Skip("needs -contrib")
		}
		module = filepath.Join(root, name)
	}
	if !strings.Contains(code, "package main") {
		code = fmt.Sprintf(program, code)
	}
	source := filepath.Join(dir, "main.go")
	if err := os.WriteFile(source, []byte(code), 0o644); err != nil {
		t.Fatal(err)
	}
	output(t, module, "go", "build", "-o", command[0], source)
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
