package clusterfile

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// Marshal returns a definition as a file with every section. Equal definitions give equal bytes.
func Marshal(def admin.Definition) ([]byte, error) {
	var file bytes.Buffer
	encoder := yaml.NewEncoder(&file)
	encoder.SetIndent(2)
	if err := encoder.Encode(document(def)); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return file.Bytes(), err
}

// Tree returns the content of that file as maps, slices and scalars, for a JSON encoder. YAML
// includes JSON, so [Read] takes the result too.
func Tree(def admin.Definition) (tree map[string]any, err error) {
	err = document(def).Decode(&tree)
	return tree, err
}

func document(def admin.Definition) *yaml.Node {
	return object(
		member{formatKey, scalar(format)},
		member{"settings", section(def.Settings, settingNode)},
		member{"instances", section(def.Instances, instanceNode)},
		member{"resources", section(def.Resources, resourceNode)},
		member{"holds", section(def.Holds, holdNode)},
		member{"secondaries", section(def.Secondaries, secondaryNode)},
		member{"models", section(def.Models, modelNode)},
	)
}

// section tells a part that the definition says nothing of from one that has no entries.
func section[T any](entries map[string]T, node func(T) *yaml.Node) *yaml.Node {
	if entries == nil {
		return scalar(unmanaged)
	}
	return byName(entries, node)
}

func settingNode(s admin.Setting) *yaml.Node {
	switch {
	case s.List != nil:
		return list(s.List, scalar)
	case s.Map != nil:
		return byName(s.Map, scalar)
	default:
		return scalar(s.Text)
	}
}

// instanceNode always has the tags, so that an older file takes away those that came since.
func instanceNode(instance admin.InstanceDefinition) *yaml.Node {
	return object(
		member{"tags", inLine(list(instance.Tags, scalar))},
		member{"domain", unlessEmpty(scalar(instance.Domain))},
		member{"zone", unlessEmpty(scalar(instance.Zone))},
		member{"capacity", only(instance.Capacity != nil, amountsNode(instance.Capacity))},
	)
}

func amountsNode(amounts map[string]int) *yaml.Node {
	return inLine(byName(amounts, func(amount int) *yaml.Node { return scalar(strconv.Itoa(amount)) }))
}

func resourceNode(resource admin.ResourceDefinition) *yaml.Node {
	placement := byName(resource.Lists, func(ids []string) *yaml.Node { return inLine(list(ids, scalar)) })
	if resource.States != nil {
		placement = byName(resource.States, func(s map[string]string) *yaml.Node { return inLine(byName(s, scalar)) })
	}
	return object(
		member{"model", unlessEmpty(scalar(resource.Model))},
		member{"mode", unlessEmpty(scalar(string(resource.Mode)))},
		member{"partitions", partitionsNode(resource.Partitions)},
		member{"replicas", unlessEmpty(scalar(resource.Replicas))},
		member{"settings", resourceSettingsNode(resource.Settings)},
		member{"config", resourceSettingsNode(resource.Config)},
		member{"weights", only(resource.Weights != nil, byName(resource.Weights, amountsNode))},
		member{"placement", unlessEmpty(placement)},
	)
}

func resourceSettingsNode(settings admin.Settings) *yaml.Node {
	marked := admin.Settings{}
	for name, setting := range settings {
		if isResourceKey(name) {
			name = rules.CustomPrefix + name
		}
		marked[name] = setting
	}
	return unlessEmpty(byName(marked, settingNode))
}

func partitionsNode(partitions *admin.Partitions) *yaml.Node {
	switch {
	case partitions == nil:
		return nil
	case partitions.Names != nil:
		return list(partitions.Names, scalar)
	default:
		return scalar(strconv.Itoa(partitions.Count))
	}
}

func holdNode(hold admin.HoldDefinition) *yaml.Node {
	return object(
		member{"revision", scalar(strconv.Itoa(hold.Revision))},
		member{"reason", unlessEmpty(scalar(hold.Reason))},
	)
}

func secondaryNode(remote admin.Remote) *yaml.Node {
	return object(
		member{"cluster", scalar(remote.Cluster)},
		member{"connect", scalar(remote.Connect)},
		member{"required", only(remote.Required, scalar("true"))},
		member{"copyOf", unlessEmpty(scalar(remote.CopyOf))},
		member{"preference", only(remote.Preference != 0, scalar(strconv.Itoa(remote.Preference)))},
		member{"queryTimeout", only(remote.Timeout != 0, scalar(remote.Timeout.String()))},
	)
}

// modelNode describes a model by its states and transitions, if those read back as the same. A
// stored one need not take the shortest ways between its states, and is then given as its record.
func modelNode(model *helix.StateModel) *yaml.Node {
	described := object(
		member{"initial", scalar(model.Initial())},
		member{"states", list(model.States(), stateNode)},
		member{"transitions", list(model.Hops(), func(h helix.Hop) *yaml.Node { return scalar(h.From + "-" + h.To) })},
	)
	again, err := readModel(value{Node: described, key: model.Name()})
	if err == nil && again.Record().Equal(model.Record()) {
		return described
	}
	stored, _ := model.Record().MarshalJSON() // Its texts were read from JSON.
	return object(member{"record", scalar(string(stored))})
}

func stateNode(state helix.State) *yaml.Node {
	return inLine(object(
		member{"name", scalar(state.Name)},
		member{"count", only(state.Count != helix.Unassigned, scalar(state.Count.String()))},
	))
}

// A member is one key of a map. It is left out if its node is nil.
type member struct {
	key  string
	node *yaml.Node
}

func object(members ...member) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, m := range members {
		if m.node != nil {
			mapping.Content = append(mapping.Content, textNode(m.key), m.node)
		}
	}
	return mapping
}

func byName[T any](entries map[string]T, node func(T) *yaml.Node) *yaml.Node {
	var members []member
	for _, name := range slices.SortedFunc(maps.Keys(entries), compareNames) {
		members = append(members, member{name, node(entries[name])})
	}
	return object(members...)
}

// compareNames puts db_2 before db_10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	stemA, stemB := strings.TrimRight(a, digits), strings.TrimRight(b, digits)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func list[T any](items []T, node func(T) *yaml.Node) *yaml.Node {
	sequence := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		sequence.Content = append(sequence.Content, node(item))
	}
	return sequence
}

func inLine(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

func only(wanted bool, n *yaml.Node) *yaml.Node {
	if !wanted {
		return nil
	}
	return n
}

func unlessEmpty(n *yaml.Node) *yaml.Node { return only(n.Value != "" || len(n.Content) > 0, n) }

// plainNumber matches the numbers that every reader of YAML or JSON gives back as they were written.
var plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,14})$`)

// scalar writes numbers and flags bare, and the rest as text.
func scalar(text string) *yaml.Node {
	if text == "true" || text == "false" || plainNumber.MatchString(text) {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	}
	return textNode(text)
}

// textNode quotes what [checkPlain] would refuse, and what older YAML takes for a flag or a merge.
// The library quotes the rest that needs it.
func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	_, isFlag := rules.ParseFlag(text)
	if isFlag || text == "<<" || isCurlyQuoted(text) || strings.ContainsFunc(text, isHidden) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
