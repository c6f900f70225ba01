package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Storage is a directory that stands for one cluster's deep storage, such as an
// object store. A segment is the file TABLE/SEGMENT.jsonl, with a [Record] a line.
type Storage string

// Write stores a segment.
func (s Storage) Write(table, segment string, records []Record) error {
	path, err := s.path(table, segment)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

// Read returns a segment's records.
func (s Storage) Read(table, segment string) ([]Record, error) {
	path, err := s.path(table, segment)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var records []Record
	for line := range bytes.Lines(data) {
		var r Record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(records)+1, err)
		}
		records = append(records, r)
	}
	return records, nil
}

func (s Storage) path(table, segment string) (string, error) {
	name := filepath.Join(table, segment+".jsonl")
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("segment %q of table %q would lie outside the storage", segment, table)
	}
	return filepath.Join(string(s), name), nil
}
