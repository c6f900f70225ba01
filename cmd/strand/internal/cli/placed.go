package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
)

// placedOn parses the flags that place replicas, and keeps the instances that they name.
type placedOn []string

func (p *placedOn) prefer(list pair) admin.ResourceOption {
	instances := splitList(list.value)
	*p = append(*p, instances...)
	return admin.WithPreference(list.name, instances...)
}

func (p *placedOn) place(text string) (admin.ResourceOption, error) {
	placement, err := parsePair(text)
	if err != nil {
		return nil, err
	}
	states := map[string]string{}
	for _, replica := range splitList(placement.value) {
		split := strings.LastIndexByte(replica, ':')
		if split < 0 {
			return nil, fmt.Errorf("%q is not INSTANCE:STATE", replica)
		}
		instance := strings.TrimSpace(replica[:split])
		states[instance] = strings.TrimSpace(replica[split+1:])
		*p = append(*p, instance)
	}
	return admin.WithPlacement(placement.name, states), nil
}

// check refuses an instance that the cluster lacks, unless it has none yet. Package admin lets
// a program name one that is to auto-join. From a person that is far more often a mistake.
func (p *placedOn) check(ctx context.Context, adm *admin.Admin) error {
	if len(*p) == 0 {
		return nil
	}
	known, err := adm.Instances(ctx)
	if err != nil || len(known) == 0 {
		return err
	}
	for _, instance := range *p {
		if instance == field.AnyLiveInstance || slices.Contains(known, instance) {
			continue
		}
		advice := "if it is yet to join, run 'strand instance add' first"
		if nearest, found := spelling.Nearest(instance, known); found {
			advice = fmt.Sprintf("did you mean %s?", nearest)
		}
		return fmt.Errorf("%w: the cluster has no instance %q; %s", helix.ErrInvalid, instance, advice)
	}
	return nil
}
