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
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/java"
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
	for _, t := range tables {
		if err := c.AwaitRows(ctx, t, len(t.Rows)); err != nil {
			return err
		}
	}
	return nil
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

// AwaitRows waits until a table's replicas are all in place, and the Java broker counts so many rows
// in each.
func (c *Cluster) AwaitRows(ctx context.Context, t pinotdata.Table, rows int) error {
	return java.Poll(ctx, func() error {
		if t.Over == nil {
			if err := c.checkConverged(ctx, t.Name); err != nil {
				return err
			}
		}
		// The broker takes the replicas in turn.
		for range c.Servers {
			if err := c.checkCount(ctx, t.Name, rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// States gives each replica's state, by the table's type, the segment and the server.
type States map[string]map[string]map[string]string

// ExternalView returns the states of a table's replicas.
func (c *Cluster) ExternalView(ctx context.Context, table string) (States, error) {
	var view States
	err := c.Get(ctx, "/tables/"+table+"/externalview", &view)
	return view, err
}

func (c *Cluster) checkConverged(ctx context.Context, table string) error {
	var ideal States
	if err := c.Get(ctx, "/tables/"+table+"/idealstate", &ideal); err != nil {
		return err
	}
	view, err := c.ExternalView(ctx, table)
	if err == nil && !reflect.DeepEqual(ideal, view) {
		return fmt.Errorf("%s in %s is %v, and should be %v", table, c.Name, view, ideal)
	}
	return err
}

func (c *Cluster) checkCount(ctx context.Context, table string, rows int) error {
	reply, err := Ask(ctx, c.Broker, "SELECT count(*) FROM "+table)
	if err != nil {
		return err
	}
	if reply.PartialResult || reply.Text() != strconv.Itoa(rows) {
		return fmt.Errorf("%s in %s should have %d rows: %s", table, c.Name, rows, reply.Body)
	}
	return nil
}
