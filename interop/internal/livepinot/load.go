//go:build interop

package livepinot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/pinotdata"
)

const streamPartitions = 2

func (c *Cluster) load(ctx context.Context, tables []pinotdata.Table, replicas int) error {
	physical, physicalCtx := errgroup.WithContext(ctx)
	physical.SetLimit(4)
	for _, t := range tables {
		physical.Go(func() error { return c.addTable(physicalCtx, t, replicas) })
	}
	if err := physical.Wait(); err != nil {
		return err
	}
	for _, t := range tables {
		if t.Over == nil {
			continue
		}
		if err := c.post(ctx, "/logicalTables", logicalConfig(t)); err != nil {
			return err
		}
	}
	return c.AwaitLoaded(ctx, tables...)
}

func (c *Cluster) addTable(ctx context.Context, t pinotdata.Table, replicas int) error {
	if err := c.post(ctx, "/schemas", schema(t)); err != nil {
		return err
	}
	if t.Messages != nil {
		if err := c.Publish(t.Name, t.Messages); err != nil {
			return err
		}
		if err := c.post(ctx, "/tables", realtimeConfig(t, replicas, c.streamFolder(t.Name))); err != nil {
			return err
		}
	}
	if t.Segments == nil {
		return nil
	}
	config := tableConfig(t, "OFFLINE", replicas)
	if err := c.post(ctx, "/tables", config); err != nil {
		return err
	}
	for i := range t.Segments {
		if err := c.addSegment(ctx, t, config, i); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) addSegment(ctx context.Context, t pinotdata.Table, config object, index int) error {
	name := t.Name + "_" + strconv.Itoa(index)
	file, err := c.main.BuildSegment(ctx, name, config, schema(t), t.Segments[index])
	if err != nil {
		return err
	}
	archive, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile(name, name) // Writing to a buffer cannot fail.
	_, _ = part.Write(archive)
	_ = form.Close()
	_, err = send(ctx, c.Controller+"/v2/segments?tableName="+t.Name, form.FormDataContentType(), body.Bytes())
	return err
}

func (c *Cluster) streamFolder(table string) string { return filepath.Join(c.Dir, "streams", table) }

// Publish appends rows to a realtime table's stream.
func (c *Cluster) Publish(table string, rows []pinotdata.Row) error {
	var lines [streamPartitions][]byte
	for _, row := range rows {
		line, err := json.Marshal(row)
		if err != nil {
			return err
		}
		partition := row.ID() % streamPartitions
		lines[partition] = fmt.Appendf(lines[partition], "%s\n", line)
	}
	folder := c.streamFolder(table)
	errs := []error{os.MkdirAll(folder, 0o755)}
	for partition, text := range lines {
		errs = append(errs, appendToFile(filepath.Join(folder, strconv.Itoa(partition)), text))
	}
	return errors.Join(errs...)
}

func appendToFile(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
