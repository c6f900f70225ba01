package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sort"
)

// batchSize is about the most bytes that go in one push.
const batchSize = 1 << 20

// An entry is one write, or with no key the start of a master's term.
type entry struct {
	// Token is the fencing token of the master that made it.
	Token int64  `json:"token"`
	ID    string `json:"id,omitempty"`
	Key   string `json:"key,omitempty"`
	Value []byte `json:"value,omitempty"`
}

// A journal is one partition's log, and the values that follow from it. On disk it is
// a line of JSON for each entry.
type journal struct {
	entries []entry
	// offsets[i] is where entry i starts in the file. The last is the file's size.
	offsets []int64
	values  map[string][]byte
	ids     map[string]bool
	file    *os.File // Nil until it is saved.
}

func newJournal() *journal {
	return &journal{offsets: []int64{0}, values: map[string][]byte{}, ids: map[string]bool{}}
}

// openJournal returns nil if there is no such file.
func openJournal(path string) (*journal, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	j := newJournal()
	for line := range bytes.Lines(text) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // A crash tore it, so it was never acknowledged.
		}
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("line %d of %s: %w", j.len()+1, path, err)
		}
		j.add(e, len(line))
	}
	j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return j, errors.Join(j.file.Truncate(j.offsets[j.len()]), j.file.Sync())
}

func (j *journal) len() int         { return len(j.entries) }
func (j *journal) onDisk() bool     { return j.file != nil }
func (j *journal) lastToken() int64 { return j.tokenBefore(j.len()) }

func (j *journal) tokenBefore(index int) int64 {
	if index == 0 {
		return 0
	}
	return j.entries[index-1].Token
}

// countUpTo returns how many entries have a token no greater than one. Tokens never
// fall along a log, so these are the first.
func (j *journal) countUpTo(token int64) int {
	return sort.Search(j.len(), func(i int) bool { return j.entries[i].Token > token })
}

// batchFrom returns at least one entry.
func (j *journal) batchFrom(start int) []entry {
	end := start + 1
	for end < j.len() && j.offsets[end]-j.offsets[start] < batchSize {
		end++
	}
	return j.entries[start:end]
}

// append returns once the entries are on disk, if the journal is.
func (j *journal) append(entries ...entry) {
	var lines []byte
	for _, e := range entries {
		line := encode(e)
		lines = append(lines, line...)
		j.add(e, len(line))
	}
	if j.onDisk() {
		_, err := j.file.Write(lines)
		mustWrite(err)
		mustWrite(j.file.Sync())
	}
}

// truncate keeps the first n entries.
func (j *journal) truncate(n int) {
	if n == j.len() {
		return
	}
	j.entries = j.entries[:n]
	j.offsets = j.offsets[:n+1]
	clear(j.values)
	clear(j.ids)
	for _, e := range j.entries {
		j.apply(e)
	}
	if j.onDisk() {
		mustWrite(j.file.Truncate(j.offsets[n]))
		mustWrite(j.file.Sync())
	}
}

func (j *journal) add(e entry, size int) {
	j.offsets = append(j.offsets, j.offsets[j.len()]+int64(size))
	j.entries = append(j.entries, e)
	j.apply(e)
}

func (j *journal) apply(e entry) {
	if e.Key != "" {
		j.values[e.Key] = e.Value
		j.ids[e.ID] = true
	}
}

// save gives the file its name only once it has every entry.
func (j *journal) save(path string) {
	var lines []byte
	for _, e := range j.entries {
		lines = append(lines, encode(e)...)
	}
	draft := path + ".new"
	mustWrite(os.WriteFile(draft, lines, 0o600))
	mustWrite(syncPath(draft))
	mustWrite(os.Rename(draft, path))
	mustWrite(syncPath(filepath.Dir(path)))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	mustWrite(err)
	j.file = file
}

// setAside renames the file, for an operator who wants it after all.
func (j *journal) setAside() {
	path := j.file.Name()
	mustWrite(j.file.Close())
	mustWrite(os.Rename(path, fmt.Sprintf("%s.%d.old", path, j.lastToken())))
}

func (j *journal) remove() {
	path := j.file.Name()
	mustWrite(j.file.Close())
	mustWrite(os.Remove(path))
	mustWrite(syncPath(filepath.Dir(path)))
}

func encode(e entry) []byte {
	line, _ := json.Marshal(e) // It cannot fail for these types.
	return append(line, '\n')
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// mustWrite ends the process if the disk failed. Nobody knows then what the file holds,
// and masters would wait for this node for as long as it stayed live.
func mustWrite(err error) {
	if err != nil {
		log.Fatal("the disk failed: ", err)
	}
}
