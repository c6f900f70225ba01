package clusterfile

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/spelling"
)

func (f *File) readSections() error {
	def := &f.Definition
	readers := fields{
		"settings":    into(&def.Settings, readSettings),
		"instances":   into(&def.Instances, mapOf(readInstance)),
		"resources":   into(&def.Resources, mapOf(readResource)),
		"holds":       into(&def.Holds, mapOf(readHold)),
		"secondaries": into(&def.Secondaries, mapOf(readSecondary)),
		"models":      into(&def.Models, mapOf(readModel)),
	}
	f.absent = slices.Clone(sections)
	top := fields{formatKey: checkFormat}
	for name, read := range readers {
		top[name] = func(v value) error {
			if isNull(v.Node) {
				return nil
			}
			f.absent = slices.DeleteFunc(f.absent, func(absent string) bool { return absent == name })
			if strings.EqualFold(v.Value, unmanaged) {
				return nil
			}
			return read(v)
		}
	}
	if err := top.read(value{Node: f.root, key: "the file"}); err != nil {
		return err
	}
	if len(f.absent) == len(sections) {
		return mistakeAt(f.root, "the file has none of %s", strings.Join(sections, ", "))
	}
	return nil
}

func checkFormat(v value) error {
	version, err := word(v)
	if err == nil && version != format {
		return v.mistake("it is %.80q, and this build reads %s", version, format)
	}
	return err
}

func readSettings(v value) (admin.Settings, error) { return mapOf(readSetting)(v) }

func readSetting(v value) (setting admin.Setting, err error) {
	switch v.Kind {
	case yaml.SequenceNode:
		setting.List, err = listOf(text)(v)
	case yaml.MappingNode:
		setting.Map, err = mapOf(text)(v)
	default:
		setting.Text = v.Value
		err = v.want(yaml.ScalarNode, `given one, or "" to remove it`)
	}
	return setting, err
}

func readInstance(v value) (instance admin.InstanceDefinition, err error) {
	if isNull(v.Node) { // Its id may be all that there is to say.
		return instance, nil
	}
	err = fields{
		"tags":     into(&instance.Tags, listOf(text)),
		"domain":   into(&instance.Domain, word),
		"zone":     into(&instance.Zone, word),
		"capacity": into(&instance.Capacity, readAmounts),
	}.read(v)
	return instance, err
}

// readAmounts reads a capacity or a weight: a map by key, or one line as the command's flags take it.
func readAmounts(v value) (map[string]int, error) {
	if v.Kind != yaml.ScalarNode || !strings.Contains(v.Value, "=") {
		if err := v.want(yaml.MappingNode, "an amount by key, such as {DISK: 10}"); err != nil {
			return nil, err
		}
		return mapOf(number)(v)
	}
	amounts, err := rules.ParseAmounts(v.Value)
	if err != nil {
		return nil, v.mistake("%v", err)
	}
	return amounts, nil
}

func readResource(v value) (resource admin.ResourceDefinition, err error) {
	err = resourceFields(&resource).read(v)
	return resource, err
}

func resourceFields(resource *admin.ResourceDefinition) fields {
	return fields{
		"model":      into(&resource.Model, word),
		"mode":       into(&resource.Mode, readMode),
		"partitions": into(&resource.Partitions, readPartitions),
		"replicas":   into(&resource.Replicas, word),
		"settings":   into(&resource.Settings, readResourceSettings),
		"config":     into(&resource.Config, readResourceSettings),
		"weights":    into(&resource.Weights, mapOf(readAmounts)),
		"placement":  func(v value) error { return readPlacement(v, resource) },
	}
}

func isResourceKey(name string) bool { return resourceFields(&admin.ResourceDefinition{})[name] != nil }

// readResourceSettings refuses a key that is indented too far, which would pass for a custom field.
func readResourceSettings(v value) (admin.Settings, error) {
	return mapOf(func(setting value) (admin.Setting, error) {
		if isResourceKey(setting.key) {
			const format = "it belongs beside %s, so indent it less (for a field of your own, write %s%s)"
			return admin.Setting{}, setting.mistake(format, v.key, rules.CustomPrefix, setting.key)
		}
		return readSetting(setting)
	})(v)
}

var modes = []string{
	string(helix.FullAuto), string(helix.SemiAuto), string(helix.Customized), string(helix.UserDefined),
}

func readMode(v value) (helix.Mode, error) {
	typed, err := word(v)
	if err != nil {
		return "", err
	}
	nearest, near := spelling.Nearest(typed, modes)
	switch {
	case !near:
		return "", v.mistake("%.80q is not one of %s", typed, strings.Join(modes, ", "))
	case fold(nearest) != fold(typed):
		return "", v.mistake("%.80q is no mode; did you mean %s?", typed, nearest)
	default:
		return helix.Mode(nearest), nil
	}
}

func readPartitions(v value) (partitions *admin.Partitions, err error) {
	partitions = &admin.Partitions{}
	if v.Kind == yaml.SequenceNode {
		partitions.Names, err = listOf(text)(v)
	} else {
		partitions.Count, err = number(v)
	}
	return partitions, err
}

// readPlacement takes each partition's list or map. Admin knows the mode, and refuses the wrong kind.
func readPlacement(v value, resource *admin.ResourceDefinition) (err error) {
	if v.Kind == yaml.MappingNode && len(v.Content) > 0 && v.Content[1].Kind == yaml.MappingNode {
		resource.States, err = mapOf(mapOf(word))(v)
	} else {
		resource.Lists, err = mapOf(listOf(text))(v)
	}
	return err
}

func readHold(v value) (hold admin.HoldDefinition, err error) {
	err = fields{
		"revision": into(&hold.Revision, number),
		"reason":   into(&hold.Reason, text),
	}.read(v, "revision")
	return hold, err
}

func readSecondary(v value) (remote admin.Remote, err error) {
	remote.Alias = v.key
	err = fields{
		"cluster":      into(&remote.Cluster, text),
		"connect":      into(&remote.Connect, text),
		"required":     into(&remote.Required, flag),
		"copyOf":       into(&remote.CopyOf, text),
		"preference":   into(&remote.Preference, number),
		"queryTimeout": into(&remote.Timeout, span),
	}.read(v, "cluster", "connect")
	return remote, err
}

func readModel(v value) (*helix.StateModel, error) {
	if key, _ := lookUp(v.Node, "record"); key != nil {
		var model *helix.StateModel
		err := fields{"record": into(&model, readModelRecord)}.read(v)
		return model, err
	}
	var (
		initial string
		states  []helix.State
		hops    []helix.Hop
	)
	err := fields{
		"initial":     into(&initial, word),
		"states":      into(&states, listOf(readState)),
		"transitions": into(&hops, listOf(readHop)),
	}.read(v, "initial", "states", "transitions")
	if err != nil {
		return nil, err
	}
	if len(states) > mostStates || len(hops) > mostHops {
		return nil, v.mistake("a model has at most %d states and %d transitions", mostStates, mostHops)
	}
	if err := checkTransitions(v, states); err != nil {
		return nil, err
	}
	model, err := helix.NewStateModel(v.key, initial, states, hops)
	if err != nil {
		return nil, mistakeAt(v.Node, "%v", err)
	}
	return model, nil
}

// checkTransitions finds the line of a model's transition that names none of its states, which the
// model's own check would name only in its text.
func checkTransitions(model value, states []helix.State) error {
	known := []string{helix.Dropped, helix.Error}
	for _, state := range states {
		known = append(known, state.Name)
	}
	_, transitions := lookUp(model.Node, "transitions")
	for _, node := range transitions.Content {
		hop, _ := readHop(value{Node: node}) // It has been read once.
		for _, state := range []string{hop.From, hop.To} {
			if slices.Contains(known, state) {
				continue
			}
			if nearest, near := spelling.Nearest(state, known); near {
				return mistakeAt(node, "%.80s has no state %.80q; did you mean %s?", model.key, state, nearest)
			}
			return mistakeAt(node, "%.80s has no state %.80q", model.key, state)
		}
	}
	return nil
}

// These bound the work of finding the ways between a model's states.
const (
	mostStates = 32
	mostHops   = 256
)

func readModelRecord(v value) (*helix.StateModel, error) {
	stored, err := text(v)
	if err != nil {
		return nil, err
	}
	record, err := helix.ParseRecord([]byte(stored))
	if err != nil {
		return nil, v.mistake("%v", err)
	}
	model, err := helix.ParseStateModel(rules.NormalizeModel(record))
	if err != nil {
		return nil, v.mistake("%v", err)
	}
	return model, nil
}

func readState(v value) (state helix.State, err error) {
	err = fields{
		"name":  into(&state.Name, word),
		"count": into(&state.Count, readCount),
	}.read(v, "name")
	return state, err
}

var readCount = parsed("a number from 1 up, R or N", func(text string) (helix.Count, bool) {
	for _, count := range []helix.Count{helix.AllReplicas, helix.AllCandidates, helix.Unassigned} {
		if strings.EqualFold(text, count.String()) {
			return count, true
		}
	}
	n, err := strconv.ParseInt(text, 10, 32)
	return helix.Count(n), err == nil && n > 0
})

var readHop = parsed("FROM-TO", func(text string) (helix.Hop, bool) {
	from, to, found := strings.Cut(text, "-")
	return helix.Hop{From: strings.TrimSpace(from), To: strings.TrimSpace(to)}, found
})
