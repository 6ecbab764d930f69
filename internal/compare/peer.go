package main

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
)

//go:embed peers.py
var script string

// peer is a running peers.py.
type peer struct {
	cmd      *exec.Cmd
	in       io.WriteCloser
	out      *bufio.Scanner
	versions string
}

func startPeer(python string) (*peer, error) {
	p := &peer{cmd: exec.Command(python, "-c", script)}
	p.cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS="+strconv.Itoa(runtime.GOMAXPROCS(0)))
	p.cmd.Stderr = os.Stderr
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	err := cmp.Or(inErr, outErr, p.cmd.Start())
	if err == nil {
		p.in, p.out = in, bufio.NewScanner(out)
		p.versions, err = p.answer()
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s, which needs numpy, scipy and scikit-learn: %w", python, err)
	}
	return p, nil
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

func (p *peer) stop() error { return cmp.Or(p.in.Close(), p.cmd.Wait()) }
