package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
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
			err := adm.DropSegments(ctx, table, segments...)
			return fmt.Sprintf("Dropped %s from table %s", abridge(segments), table), err
		},
	})
}

func (a *app) addSegments() *cobra.Command {
	var (
		template  admin.Segment // What the segments have in common.
		consuming bool
	)
	cmd := a.verb(verb{
		use:      "add TABLE SEGMENT...",
		short:    "Add segments' metadata and place them, or replace those of the same name",
		example:  "segment add logs_OFFLINE logs_1 --start 2026-01-01 --end 2026-01-02 --docs 1000",
		args:     takes(2, many),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			if consuming {
				template.Metadata.Status = pinot.SegmentInProgress
			}
			table, segmentNames := args[0], args[1:]
			var segments []admin.Segment
			for _, name := range segmentNames {
				segment := template
				segment.Metadata.Name = name
				segments = append(segments, segment)
			}
			err := adm.AddSegments(ctx, table, segments...)
			return fmt.Sprintf("Added %s to table %s", abridge(segmentNames), table), err
		},
	})
	flags := cmd.Flags()
	flags.Var(one(&template.Metadata.Start, "TIME", parseInstant), "start",
		"the earliest time in it, as 2026-01-01 or 2026-01-01T09:30:00Z")
	flags.Var(one(&template.Metadata.End, "TIME", parseInstant), "end", "the latest time in it")
	flags.Int64Var(&template.Metadata.Docs, "docs", 0, "the number `N` of its rows")
	flags.BoolVar(&consuming, "consuming", false, "it is still being read from a stream")
	flags.Var(names(&template.Servers, "INSTANCE"), "server",
		"a server to hold it; repeatable (default: those with the fewest segments)")
	cmd.MarkFlagsRequiredTogether("start", "end")
	return cmd
}

// parseInstant returns milliseconds since the epoch.
func parseInstant(text string) (int64, error) {
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	instant, err := time.Parse(layout, text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time such as 2026-01-01 or 2026-01-01T09:30:00Z", text)
	}
	return instant.UnixMilli(), nil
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
