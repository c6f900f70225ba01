package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
)

// A Selector names a way to choose among a segment's replicas. Pinot takes any
// name but these for that of a Java class.
type Selector string

// Pinot's selectors.
const (
	Balanced               Selector = "balanced"
	ReplicaGroup           Selector = "replicaGroup"
	StrictReplicaGroup     Selector = "strictReplicaGroup"
	MultiStageReplicaGroup Selector = "multiStageReplicaGroup"
)

// A Pruner names a way to leave out segments that cannot match a query.
type Pruner string

// Pinot's pruners.
const (
	PruneEmpty     Pruner = "empty"
	PruneTime      Pruner = "time"
	PrunePartition Pruner = "partition"
)

// A TableConfig is what routing needs of a typed table's configuration.
type TableConfig struct {
	// Name is the typed name.
	Name       string
	TimeColumn string
	// Replicas is the replication factor, or 0 if none is stored.
	Replicas int
	// BrokerTenant and ServerTenant are "" for the default tenant if none is stored.
	BrokerTenant, ServerTenant string

	// Selector is "" for the default, [Balanced]. A legacy partition-aware
	// routing table builder reads as [ReplicaGroup].
	Selector Selector
	// Pruners are in lower case. They include [PrunePartition] where the legacy
	// builder implies it, and [PruneEmpty] for a table that Kinesis feeds.
	Pruners []Pruner
	// FixedReplica is nil if the table leaves the choice to the broker.
	FixedReplica *bool
	// Partitioning is by column.
	Partitioning map[string]Partitioning
	// Upsert and Dedup each make [ReplicaGroup] strict.
	Upsert, Dedup bool
	// PushFrequency, such as "DAILY" or "HOURLY" in any case, sets how far the time
	// boundary lies before the end of the offline data.
	PushFrequency string
	// Dimension marks a table that every server holds whole.
	Dimension bool
	// Timeout is the table's query timeout, or 0.
	Timeout time.Duration
	Query   QuerySettings
}

type (
	segmentsSection struct {
		TimeColumn    string `json:"timeColumnName"`
		Replication   scalar `json:"replication"`
		PushFrequency string `json:"segmentPushFrequency"`
	}
	tenantsSection struct {
		Broker string `json:"broker"`
		Server string `json:"server"`
	}
	streamConfig struct {
		Type scalar `json:"streamType"`
	}
	indexSection struct {
		Partitions partitionMap `json:"segmentPartitionConfig"`
		Stream     streamConfig `json:"streamConfigs"`
	}
	routingSection struct {
		Builder      scalar    `json:"routingTableBuilderName"`
		Selector     Selector  `json:"instanceSelectorType"`
		Pruners      *[]string `json:"segmentPrunerTypes"`
		FixedReplica scalar    `json:"useFixedReplica"`
	}
	ingestionSection struct {
		Batch struct {
			Frequency string `json:"segmentIngestionFrequency"`
		} `json:"batchIngestionConfig"`
		Stream struct {
			Configs []streamConfig `json:"streamConfigMaps"`
		} `json:"streamIngestionConfig"`
	}
	upsertSection struct {
		Mode scalar `json:"mode"`
	}
	dedupSection struct {
		Enabled scalar `json:"dedupEnabled"`
	}
)

// ParseTableConfig reads a table's configuration.
func ParseTableConfig(r *helix.Record) (TableConfig, error) {
	if _, t := SplitTable(r.ID); t == "" {
		return TableConfig{}, badField("id", fmt.Errorf("%q is not a typed table name", r.ID))
	}
	if r.Simple["tableType"] == "" {
		return TableConfig{}, badField("tableType", errors.New("missing"))
	}
	c, err := readTableConfig(r)
	if err != nil {
		return TableConfig{}, err
	}
	return c, nil
}

func readTableConfig(r *helix.Record) (TableConfig, error) {
	in := &reader{record: r}
	segments := section[segmentsSection](in, "segmentsConfig")
	tenants := section[tenantsSection](in, "tenants")
	index := section[indexSection](in, "tableIndexConfig")
	ingestion := section[ingestionSection](in, "ingestionConfig")
	upsert := section[*upsertSection](in, "upsertConfig")
	dedup := section[*dedupSection](in, "dedupConfig")
	timeout := in.timeout()
	query := in.querySettings()
	routing := section[routingSection](in, "routing")
	c := TableConfig{
		Name:          r.ID,
		TimeColumn:    segments.TimeColumn,
		BrokerTenant:  tenants.Broker,
		ServerTenant:  tenants.Server,
		Upsert:        upsert != nil && !upsert.Mode.is("NONE"),
		Dedup:         dedup != nil && !dedup.Enabled.is("false"),
		PushFrequency: cmp.Or(ingestion.Batch.Frequency, segments.PushFrequency),
		Dimension:     r.Bool("isDimTable", false),
		Timeout:       timeout,
		Query:         query,
	}
	c.Replicas, _ = strconv.Atoi(segments.Replication.trimmed()) // Routing does not depend on it.
	c.readRouting(routing)
	fromKinesis := index.Stream.isKinesis() || slices.ContainsFunc(ingestion.Stream.Configs, streamConfig.isKinesis)
	if fromKinesis && !slices.Contains(c.Pruners, PruneEmpty) {
		c.Pruners = append(c.Pruners, PruneEmpty)
	}
	for column, stored := range index.Partitions.Columns {
		p, err := stored.partitioning()
		if err != nil {
			return c, badField("tableIndexConfig", fmt.Errorf("column %q: %w", column, err))
		}
		if c.Partitioning == nil {
			c.Partitioning = map[string]Partitioning{}
		}
		c.Partitioning[column] = p
	}
	return c, in.err
}

func (s streamConfig) isKinesis() bool { return s.Type.is("kinesis") }

func (c *TableConfig) readRouting(routing routingSection) {
	_, t := SplitTable(c.Name)
	legacy := routing.Builder.is("PartitionAware" + string(t))
	c.Selector = routing.Selector
	if legacy && c.Selector == "" {
		c.Selector = ReplicaGroup
	}
	if routing.Pruners != nil {
		for _, name := range *routing.Pruners {
			c.Pruners = append(c.Pruners, Pruner(strings.ToLower(name)))
		}
	} else if legacy {
		c.Pruners = []Pruner{PrunePartition}
	}
	if routing.FixedReplica != "" {
		c.FixedReplica = new(routing.FixedReplica.is("true"))
	}
}

// Apply writes the configuration into a record, with the sections that Pinot
// demands of one.
func (c TableConfig) Apply(r *helix.Record) error {
	_, t := SplitTable(c.Name)
	if t == "" {
		return fmt.Errorf("%w: table name %q ends in neither _OFFLINE nor _REALTIME", helix.ErrInvalid, c.Name)
	}
	r.ID = c.Name
	r.Simple["tableName"] = c.Name
	r.Simple["tableType"] = string(t)
	for _, field := range []string{"segmentsConfig", "tenants", "tableIndexConfig", "metadata"} {
		r.Simple[field] = cmp.Or(r.Simple[field], "{}")
	}
	old, err := readTableConfig(r)
	if err != nil {
		return err
	}
	s := editSections(r)
	update(s.open("segmentsConfig"), old.TimeColumn, c.TimeColumn, "timeColumnName")
	update(s.open("segmentsConfig"), decimal(old.Replicas), decimal(c.Replicas), "replication")
	update(s.open("tenants"), old.BrokerTenant, c.BrokerTenant, "broker")
	update(s.open("tenants"), old.ServerTenant, c.ServerTenant, "server")
	update(s.open("query"), old.Timeout.Milliseconds(), c.Timeout.Milliseconds(), "timeoutMs")
	c.Query.write(s, old.Query)
	if c.Dimension != old.Dimension {
		r.Simple["isDimTable"] = strconv.FormatBool(c.Dimension)
	}
	c.writeRouting(s.open("routing"), old)
	c.writeIngestion(s, old)
	if err := c.writePartitioning(s.open("tableIndexConfig"), old); err != nil {
		return err
	}
	return s.save()
}

func (c TableConfig) writeRouting(d *document, old TableConfig) {
	if c.Selector != old.Selector {
		// Removing the member would let a legacy builder decide again.
		set(d, cmp.Or(c.Selector, Balanced), "instanceSelectorType")
	}
	if !slices.Equal(c.Pruners, old.Pruners) {
		set(d, c.Pruners, "segmentPrunerTypes")
	}
	bothSet := c.FixedReplica != nil && old.FixedReplica != nil
	if !bothSet || *c.FixedReplica != *old.FixedReplica {
		update(d, old.FixedReplica, c.FixedReplica, "useFixedReplica")
	}
}

func (c TableConfig) writeIngestion(s sections, old TableConfig) {
	if c.PushFrequency != old.PushFrequency {
		s.open("segmentsConfig").remove("segmentPushFrequency")
		setOrRemove(s.open("ingestionConfig"), c.PushFrequency, "batchIngestionConfig", "segmentIngestionFrequency")
	}
	if c.Upsert != old.Upsert {
		mode := "NONE"
		if c.Upsert {
			mode = "FULL"
		}
		set(s.open("upsertConfig"), mode, "mode")
	}
	if c.Dedup != old.Dedup {
		set(s.open("dedupConfig"), c.Dedup, "dedupEnabled")
	}
}

func (c TableConfig) writePartitioning(d *document, old TableConfig) error {
	const member = "segmentPartitionConfig"
	for column := range old.Partitioning {
		if len(c.Partitioning) == 0 {
			d.remove(member)
		} else if _, kept := c.Partitioning[column]; !kept {
			d.remove(member, columnsMember, column)
		}
	}
	for column, p := range c.Partitioning {
		if err := p.write(d, old.Partitioning[column], member, columnsMember, column); err != nil {
			return fmt.Errorf("column %q: %w", column, err)
		}
	}
	return nil
}

// decimal returns a number as text, and 0 as none.
func decimal(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
