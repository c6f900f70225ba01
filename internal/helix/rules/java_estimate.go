package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// AsJavaRunsIt returns the settings by which our planner comes nearest to Java's controller.
// That knows none of the [Options], and so waits for no holder. Where Helix's own code
// places the replicas, our placement stands in for it.
func (r Resource) AsJavaRunsIt() Resource {
	overruled := map[string]string{
		field.OptionsFormat:        "",
		field.RequiredCapabilities: "",
		field.WarmUp:               "",
		field.Storage:              string(Rebuildable),
	}
	if r.Mode == helix.FullAuto && r.Untouchable() == nil {
		overruled[field.RebalanceStrategy] = ""
	}
	stored := r.fields
	r.fields = func(name string) string {
		if value, ok := overruled[name]; ok {
			return value
		}
		return stored(name)
	}
	return r
}
