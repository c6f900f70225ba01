package helix

import (
	"encoding/base64"

	"github.com/strand/strand/internal/core"
)

// MarshalJSON returns the record as compact JSON that Java reads, with sorted
// keys. It writes no null, since a null container crashes Java later. Its
// receiver is a value, so that a record held in a map is written the same way.
func (r Record) MarshalJSON() ([]byte, error) {
	j := core.JSON{Out: make([]byte, 0, 512)}
	j.BeginRecord(r.ID, r.Simple)
	core.AppendMembers(&j, r.Maps, j.Texts)
	j.Raw(core.AfterMaps)
	bound := core.ListBound(r.Simple)
	core.AppendMembers(&j, r.Lists, func(list []string) { j.List(list, bound) })
	j.Raw(core.AfterLists)
	if r.Payload != nil {
		j.Raw(`,"rawPayload":`)
		j.Text(base64.StdEncoding.EncodeToString(r.Payload))
	}
	for _, name := range core.SortedKeys(r.unknown) {
		j.Raw(",")
		j.Name(name)
		j.Raw(r.unknown[name])
	}
	j.Raw("}")
	return j.Out, j.Err
}
