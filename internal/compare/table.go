package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"slices"
)

// table holds columns of one length. It goes to and from R as a file of
// little-endian float64, column after column.
type table [][]float64

// send sets up the peer's side of a task on these data.
func (t table) send(p *peer, task string) error {
	file, err := os.CreateTemp("", "blr-table")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	for _, column := range t {
		err = cmp.Or(err, binary.Write(file, binary.LittleEndian, column))
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	_, err = p.ask(task, len(t[0]), file.Name())
	return err
}

// fetch returns the first n rows of one of R's data sets.
func fetch(name string, n int) (table, error) {
	file, err := os.CreateTemp("", "blr-table")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(file.Close(), rPeer.start()); err != nil {
		return nil, err
	}
	if _, err := rPeer.ask(name, n, file.Name()); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file.Name())
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(data)/8)
	err = binary.Read(bytes.NewReader(data), binary.LittleEndian, values)
	return slices.Collect(slices.Chunk(values, n)), err
}
