package routing

import (
	"cmp"

	"github.com/strand/strand/pinot"
)

// A Description is what a name stands for in one cluster. It shares memory with
// the router: do not change it.
type Description struct {
	// Name is as it is stored.
	Name string
	// Logical is nil unless the table is a logical one.
	Logical *pinot.LogicalTable
	// Schema is a logical table's own, or else the first that any of Tables has,
	// or nil. The same pointer means the same schema.
	Schema *pinot.Schema
	// Tables has the typed tables that exist, sorted by name.
	Tables []TableDescription
	// ExactCase reports that the cluster matches names only in their own case.
	ExactCase bool
	// Cluster is the name that the cluster has in plans.
	Cluster  string
	Settings pinot.ClusterSettings
	// Brokers are those that are live, take queries, and are ONLINE in
	// [pinot.BrokerResource] for all that the name stands for. They are sorted.
	Brokers []Broker
}

// A TableDescription is one typed table.
type TableDescription struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	Name     string
	Config   *pinot.TableConfig
	Fields   *pinot.FieldSettings // Nil if Config is.
	Schema   *pinot.Schema        // Nil if it has none.
	Disabled bool
	// Partitions is nil unless the table is partitioned by exactly one column.
	Partitions *PartitionInfo
}

// Describe returns what a request's table stands for. A plain resource has no
// config and no schema. A logical table with no member in this cluster is an
// [ErrNoTable], and is still described.
func (v View) Describe(req Request) (Description, error) {
	r, err := v.state.resolve(&Request{Table: req.Table, State: req.State}, v.defined)
	return v.description(&r), v.routeError(req.Table, err)
}

func (v View) description(r *resolved) Description {
	d := Description{Name: r.name, Cluster: v.member.Name}
	if c := v.state.catalog; c != nil {
		d.ExactCase = c.exactCase
		d.Settings = c.settings
		d.Brokers = v.member.brokers(v.state.brokers.of(r.name))
	}
	if r.logical != nil {
		d.Logical = &r.logical.LogicalTable
		d.Schema = r.logical.schema
	}
	if len(r.tables) > 0 {
		d.Tables = make([]TableDescription, len(r.tables))
	}
	for i, t := range r.tables {
		d.Schema = cmp.Or(d.Schema, t.schema)
		d.Tables[i] = t.description()
	}
	return d
}

func (t *table) description() TableDescription {
	if t.resource != nil {
		return TableDescription{Name: t.name, Disabled: t.disabled}
	}
	return TableDescription{
		Name:       t.name,
		Config:     &t.config,
		Fields:     &t.fields,
		Schema:     t.schema,
		Disabled:   t.disabled,
		Partitions: t.partitions,
	}
}

// describedPlan answers [Request.DescribeOnly]. It fails where a plan with targets
// would for any filter and any requirement.
func (v View) describedPlan(req *Request) (*Plan, error) {
	if err := req.Check(); err != nil {
		return nil, err
	}
	if req.Table == "" {
		return v.describedCluster()
	}
	r, err := v.state.resolve(req, v.defined)
	if err != nil {
		return nil, err
	}
	tables, _, err := r.halves()
	if err != nil {
		return nil, err
	}
	// One allocation holds the plan and its lists.
	whole := &struct {
		Plan
		statuses     [1]ClusterStatus
		descriptions [1]Description
	}{statuses: [1]ClusterStatus{v.Status()}, descriptions: [1]Description{v.description(&r)}}
	plan := &whole.Plan
	plan.Clusters = whole.statuses[:]
	plan.Descriptions = whole.descriptions[:]
	plan.strict = req.Strict
	for _, t := range tables {
		if t.disabled {
			plan.Disabled = append(plan.Disabled, TableName{Cluster: v.member.Name, Table: t.name})
		} else {
			plan.Clusters[0].noteStale(v.whyStale(t))
		}
	}
	if len(plan.Disabled) == len(tables) {
		return nil, plan.Check()
	}
	if err := plan.finish(); err != nil {
		return nil, err
	}
	return plan, nil
}

func (v View) describedCluster() (*Plan, error) {
	if v.state.down != nil {
		return nil, v.state.down
	}
	d := v.description(&resolved{})
	d.Brokers = v.member.brokers(v.state.brokers.all)
	return &Plan{Coverage: Coverage{Clusters: []ClusterStatus{v.Status()}}, Descriptions: []Description{d}}, nil
}
