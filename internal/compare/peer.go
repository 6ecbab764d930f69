package main

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

var (
	//go:embed peers.py
	pythonScript string
	//go:embed peers.R
	rScript string

	pythonPeer = &peer{program: python, script: pythonScript, needs: "numpy, scipy and scikit-learn"}
	rPeer      = &peer{program: rscript, script: rScript, needs: "lme4, mgcv and MASS"}
)

// peer is a script that answers each line of its input with one line.
type peer struct {
	program       *string // a flag
	script, needs string
	threads       int // of OpenBLAS; 0 for every core

	cmd      *exec.Cmd // nil until started
	in       io.WriteCloser
	out      *bufio.Scanner
	versions string
}

// onOneThread returns a peer that will run the same script in another process.
func (p *peer) onOneThread() peer {
	return peer{program: p.program, script: p.script, needs: p.needs, threads: 1}
}

// start runs the script, unless it is running.
func (p *peer) start() error {
	if p.cmd != nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "blr-peer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) // the script has been read by the time it answers
	path := filepath.Join(dir, "peer")
	if err := os.WriteFile(path, []byte(p.script), 0o600); err != nil {
		return err
	}
	p.cmd = exec.Command(*p.program, path)
	p.cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS="+strconv.Itoa(cmp.Or(p.threads, runtime.GOMAXPROCS(0))))
	p.cmd.Stderr = os.Stderr
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	err = cmp.Or(inErr, outErr, p.cmd.Start())
	if err == nil {
		p.in, p.out = in, bufio.NewScanner(out)
		p.out.Buffer(nil, 1<<24) // a line may hold all of a split's predictions
		p.versions, err = p.answer()
	}
	if err != nil {
		return fmt.Errorf("starting %s, which needs %s: %w", *p.program, p.needs, err)
	}
	return nil
}

func (p *peer) ask(words ...any) (string, error) {
	if _, err := fmt.Fprintln(p.in, words...); err != nil {
		return "", err
	}
	return p.answer()
}

func (p *peer) answer() (string, error) {
	if !p.out.Scan() {
		return "", cmp.Or(p.out.Err(), io.ErrUnexpectedEOF)
	}
	return p.out.Text(), nil
}

func (p *peer) bestTime(seconds float64) (float64, error) {
	answer, err := p.ask("time", seconds)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(answer, 64)
}

// timeOnce times one run of the task. If that outlasts the limit, it ends the script and reports that it did not finish.
func (p *peer) timeOnce(limit time.Duration) (seconds float64, finished bool, err error) {
	process := p.cmd.Process
	timer := time.AfterFunc(limit, func() { _ = process.Kill() }) // It fails only if the script has ended.
	seconds, err = p.bestTime(1e-9)
	if timer.Stop() {
		return seconds, true, err
	}
	_ = p.cmd.Wait() // It reports the kill.
	p.cmd = nil
	return limit.Seconds(), false, nil
}

func (p *peer) stop() error {
	if p.cmd == nil {
		return nil
	}
	return cmp.Or(p.in.Close(), p.cmd.Wait())
}
