package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/pinot"
)

func (a *app) segmentVerbs() *cobra.Command {
	return group("segment", "Add, replace and drop the segments of Pinot tables",
		a.addSegments(),
		a.lineage(),
		a.dropSegments(),
	)
}

func (a *app) dropSegments() *cobra.Command {
	return a.verb(verb{
		use:      "drop TABLE SEGMENT...",
		short:    "Delete segments",
		example:  "segment drop logs_OFFLINE logs_1",
		args:     takes(2, many),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			table, segments := args[0], args[1:]
			present, absent, err := splitByPresence(ctx, adm, table, segments)
			if err != nil {
				return "", err
			}
			done := slices.Concat(
				sentence("Dropped %[2]s from table %[1]s", table, present),
				sentence("Table %s had no %s to drop", table, absent),
			)
			return strings.Join(done, ". "), adm.DropSegments(ctx, table, segments...)
		},
	})
}

// splitByPresence tells the segments that a table has, placed or as metadata alone, from the others.
// A table or a name that is wrong has none, and is left for the change itself to refuse.
func splitByPresence(
	ctx context.Context, adm *admin.Admin, table string, segments []string,
) (present, absent []string, err error) {
	ideal, err := adm.IdealState(ctx, table)
	if errors.Is(err, helix.ErrNotFound) || errors.Is(err, helix.ErrInvalid) {
		return nil, segments, nil
	}
	if err != nil {
		return nil, nil, err
	}
	placed := ideal.Record().Maps
	found := make([]bool, len(segments))
	const inFlight = 64
	err = concur.ForEach(len(segments), inFlight, func(i int) error {
		if _, found[i] = placed[segments[i]]; found[i] || helix.CheckName(segments[i]) != nil {
			return nil
		}
		_, err := adm.Cluster().PropertyStore().Get(ctx, pinot.SegmentsDir(table).Child(segments[i]))
		found[i] = err == nil || errors.Is(err, helix.ErrBadRecord)
		if found[i] || errors.Is(err, helix.ErrNotFound) {
			return nil
		}
		return err
	})
	for i, segment := range segments {
		if found[i] {
			present = append(present, segment)
		} else {
			absent = append(absent, segment)
		}
	}
	return present, absent, err
}

// sentence says something of a table and some of its segments, or nothing if there are none.
func sentence(format, table string, segments []string) []string {
	if len(segments) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, table, abridge(segments))}
}

// segmentFlags say what the segments of one command have in common.
type segmentFlags struct {
	start, end *moment
	docs       *int64
	partition  *int
	status     pinot.SegmentStatus
	consuming  bool
	servers    []string
}

func (a *app) addSegments() *cobra.Command {
	var f segmentFlags
	cmd := a.verb(verb{
		use:   "add TABLE SEGMENT...",
		short: "Add segments' metadata and place them, or change those of the same name",
		long: `Add segments' metadata and place them. Of a segment that exists, only what a flag gives is changed.
A date stands for its whole day, in the zone of the table's time column.`,
		example:  "segment add logs_OFFLINE logs_1 --start 2026-01-01 --end 2026-01-02 --docs 1000",
		args:     takes(2, many),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			table, segmentNames := args[0], args[1:]
			metadata, err := f.metadata(ctx, adm.Cluster(), table)
			if err != nil {
				return "", err
			}
			var segments []admin.Segment
			for _, name := range segmentNames {
				metadata.Name = name
				segments = append(segments, admin.Segment{Metadata: metadata, Servers: f.servers})
			}
			present, absent, err := splitByPresence(ctx, adm, table, segmentNames)
			if err != nil {
				return "", err
			}
			done := slices.Concat(
				sentence("Added %[2]s to table %[1]s", table, absent),
				sentence("Table %s had %s already, so only what the flags give was set", table, present),
			)
			return strings.Join(done, ". "), adm.AddSegments(ctx, table, segments...)
		},
	})
	flags := cmd.Flags()
	flags.Var(optional(&f.start, "TIME", parseMoment), "start",
		"the earliest time in it, as 2026-01-01 or 2026-01-01T09:30:00Z")
	flags.Var(optional(&f.end, "TIME", parseMoment), "end", "the latest time in it")
	flags.Var(optional(&f.docs, "N", parseRows), "docs", "the number of its rows")
	flags.Var(optional(&f.partition, "N", parseCount), "partition",
		"the partition that it holds, of the table's partitioned column")
	flags.BoolVar(&f.consuming, "consuming", false, "it is still being read from a stream")
	choice(cmd, &f.status, "status", "how far a realtime segment has come",
		pinot.SegmentInProgress, pinot.SegmentCommitting, pinot.SegmentDone, pinot.SegmentUploaded)
	flags.Var(names(&f.servers, "INSTANCE"), "server",
		"a server to hold it; repeatable (default: those with the fewest segments, or an upsert partition's)")
	cmd.MarkFlagsRequiredTogether("start", "end")
	cmd.MarkFlagsMutuallyExclusive("consuming", "status")
	return cmd
}

// optional is a flag whose value is nil unless it is given.
func optional[T any](to **T, kind string, parse func(string) (T, error)) *value {
	return one(to, kind, func(text string) (*T, error) {
		parsed, err := parse(text)
		return &parsed, err
	})
}

func parseRows(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, errors.New("want a whole number from 0 up")
	}
	return int64(n), nil
}

func (f segmentFlags) metadata(ctx context.Context, cluster *helix.Cluster, table string) (pinot.Segment, error) {
	segment := pinot.Segment{Status: f.status}
	if f.consuming {
		segment.Status = pinot.SegmentInProgress
	}
	if f.docs != nil {
		segment.Docs, segment.Empty = *f.docs, *f.docs == 0
	}
	if f.start == nil && f.partition == nil {
		return segment, nil
	}
	if err := cluster.Check(ctx); err != nil {
		return segment, err
	}
	config, err := helix.Get(ctx, cluster.PropertyStore(), pinot.TableConfigPath(table), pinot.ParseTableConfig)
	if err != nil {
		return segment, err
	}
	if f.partition != nil {
		if len(config.Partitioning) != 1 {
			return segment, fmt.Errorf("%w: --partition needs a table with one partitioned column, and %s has %d",
				helix.ErrInvalid, table, len(config.Partitioning))
		}
		for column, p := range config.Partitioning {
			segment.Partitions = []pinot.SegmentPartitions{{Column: column, Partitioning: p, IDs: []int{*f.partition}}}
		}
	}
	if f.start == nil {
		return segment, nil
	}
	format, err := timeFormat(ctx, cluster, config)
	if err != nil {
		return segment, err
	}
	segment.Start, segment.End, err = span(*f.start, *f.end, format)
	return segment, err
}

// timeFormat returns that of a table's time column, or milliseconds if it has none.
func timeFormat(ctx context.Context, cluster *helix.Cluster, config pinot.TableConfig) (pinot.TimeFormat, error) {
	if config.TimeColumn == "" {
		return pinot.TimeFormat{}, nil
	}
	schema, err := storedSchema(ctx, cluster, config.Name)
	if err != nil {
		return pinot.TimeFormat{}, err
	}
	column, _ := schema.Column(config.TimeColumn)
	return column.TimeFormat()
}

// A moment is an instant, or a date whose zone is yet to be known.
type moment struct {
	time.Time
	isDate bool
}

func parseMoment(text string) (moment, error) {
	isDate := len(text) == len(time.DateOnly)
	layout := time.RFC3339
	if isDate {
		layout = time.DateOnly
	}
	parsed, err := time.Parse(layout, strings.ToUpper(text))
	if err != nil {
		return moment{}, fmt.Errorf("%q is not a time such as 2026-01-01 or 2026-01-01T09:30:00Z", text)
	}
	return moment{Time: parsed, isDate: isDate}, nil
}

// bounds returns a moment's first and last millisecond since the epoch.
func (m moment) bounds(zone *time.Location) (first, last int64) {
	if !m.isDate {
		return m.UnixMilli(), m.UnixMilli()
	}
	year, month, day := m.Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, zone)
	nextMidnight := time.Date(year, month, day+1, 0, 0, 0, 0, zone)
	return midnight.UnixMilli(), nextMidnight.UnixMilli() - 1
}

// span returns the times of a segment whose rows lie from start to end. A router takes a value of
// the time column for its first instant, so a row of 09:30 in a column of days lies at midnight.
// The span begins there, or a query for that day would prune the segment.
func span(start, end moment, format pinot.TimeFormat) (first, last int64, err error) {
	first, _ = start.bounds(format.Zone())
	_, last = end.bounds(format.Zone())
	if last < first {
		return 0, 0, usagef("--end is before --start")
	}
	if first < 0 {
		return 0, 0, usagef("--start is before 1970")
	}
	rounded, err := format.Millis(format.Literal(first))
	return max(min(first, rounded), 0), last, err
}

func (a *app) lineage() *cobra.Command {
	entry := pinot.LineageEntry{State: pinot.LineageInProgress}
	cmd := a.verb(verb{
		use:   "lineage TABLE ID",
		short: "Replace some segments by others at one stroke",
		long: `Set one entry of a table's lineage. To replace segments at one stroke: set an entry, add the new
segments, wait for them, and set the entry again with --state COMPLETED.`,
		example:  "segment lineage logs_OFFLINE merge-1 --from logs_1,logs_2 --to merged_1",
		args:     takes(2, 2),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			table, id := args[0], args[1]
			err := adm.SetLineage(ctx, table, id, entry)
			return fmt.Sprintf("Replacement %s of table %s is %s", id, table, entry.State), err
		},
	})
	cmd.Flags().Var(names(&entry.From, "A,B"), "from", "the segments to replace")
	cmd.Flags().Var(names(&entry.To, "A,B"), "to", "the segments that replace them")
	choice(cmd, &entry.State, "state", "how far it has come",
		pinot.LineageInProgress, pinot.LineageCompleted, pinot.LineageReverted)
	_ = cmd.MarkFlagRequired("from")
	_ = cmd.MarkFlagRequired("to")
	return cmd
}
