package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// parseCapacity reads KEY=N, or KEY= to remove that key's.
func parseCapacity(text string) (instanceconfig.Edit, error) {
	p, err := parsePair(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not KEY=N, such as DISK=4000", text)
	}
	if strings.TrimSpace(p.value) == "" {
		return instanceconfig.RemoveCapacity(p.name), nil
	}
	capacity, err := rules.ParseAmounts(text)
	return instanceconfig.Capacity(capacity), err
}

// parseWeight reads KEY=N,KEY=N, before which may come some partitions and a colon. It splits at
// the last colon, since a partition's name may have one too.
func parseWeight(text string) (admin.ResourceOption, error) {
	var partitions []string
	amounts := text
	isJSON := strings.HasPrefix(strings.TrimSpace(text), "{")
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 && !isJSON {
		partitions, amounts = splitList(text[:colon]), text[colon+1:]
		if len(partitions) == 0 {
			return nil, errors.New("no partition comes before the colon")
		}
	}
	weight, err := rules.ParseAmounts(amounts)
	if err != nil {
		return nil, fmt.Errorf("%w; write DISK=10, or db_3:DISK=10 for one partition", err)
	}
	return admin.WithWeight(weight, partitions...), nil
}

// readWeights returns the weights in a resource's config, as they are stored.
func readWeights(ctx context.Context, adm *admin.Admin, resource string) (map[string]string, error) {
	config, err := adm.Cluster().Store().Get(ctx, layout.ResourceConfigs.Child(resource))
	if errors.Is(err, helix.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return config.Maps[field.PartitionWeights], nil
}

// addWeights adds a row for each weight, that of the resource first.
func addWeights(table *console.Table, stated map[string]string) {
	if text, has := stated[field.OtherPartitions]; has {
		table.Add(console.Plain, "weight", weightText(text))
	}
	for _, partition := range slices.SortedFunc(maps.Keys(stated), rules.KeyOrder) {
		if partition != field.OtherPartitions {
			table.Add(console.Plain, "weight of "+partition, weightText(stated[partition]))
		}
	}
}

// weightText returns a weight as it is typed, or as it is stored if it cannot be read.
func weightText(stored string) string {
	weight, err := rules.ParseWeight(stored)
	if err != nil {
		return stored
	}
	return rules.AmountsText(weight)
}

// changedWeights lists each weight that differs as a field of its own, since a resource may have very many.
func changedWeights(before, after *helix.Record) []fieldChange {
	changes := differing("weight", before.Maps[field.PartitionWeights], after.Maps[field.PartitionWeights], weightText)
	for i := range changes {
		changes[i].Name = field.PartitionWeights + " " + changes[i].Name
	}
	return changes
}
