package roster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
)

// termVersion finds the leader's version in an entry of the controllers' history.
var termVersion = regexp.MustCompile(`\bVERSION=([^,}]+)`)

// RefuseUnderHelix13 returns an error that names what is asked for, if the Java
// controller in charge is older than Helix 1.4.
func (c *Check) RefuseUnderHelix13(ctx context.Context, what string) error {
	version, err := c.javaInCharge(ctx)
	if err != nil || !operation.Helix13(version) {
		return err
	}
	return fmt.Errorf("%w: %s needs Helix 1.4 or later, and the cluster's Java controller runs %s",
		helix.ErrInvalid, what, version)
}

// javaInCharge returns the version of the Java controller that leads, or else of the one
// that may be expected back. It is "" if there is none.
//
// Candidates leave no trace in ZooKeeper, so the last Java leader stands for them. Once
// Strand leads, that one may be gone for good. It then counts only for as long as some
// participant runs the same version.
func (c *Check) javaInCharge(ctx context.Context) (string, error) {
	leader, err := c.readOrEmpty(ctx, layout.Leader)
	if err != nil {
		return "", err
	}
	leading := leader.Simple[field.HelixVersion]
	if isJava(leading) {
		return leading, nil
	}
	history, err := c.readOrEmpty(ctx, layout.ControllerHistory)
	if err != nil {
		return "", err
	}
	last := lastJavaLeader(history)
	if last == "" || leading == "" {
		return last, nil
	}
	live, err := c.readAll(ctx, layout.LiveInstances)
	runsLast := func(instance stored) bool { return instance.record.Simple[field.HelixVersion] == last }
	if err != nil || !slices.ContainsFunc(live, runsLast) {
		return "", err
	}
	return last, nil
}

// refuseAmongJava refuses a change on which Java's controller would fail, if it has such
// a fault and the cluster shows a sign of Java.
func (c *Check) refuseAmongJava(ctx context.Context, fault error) error {
	if fault == nil {
		return nil
	}
	sign, err := c.signOfJava(ctx)
	if err != nil || sign == "" {
		return err
	}
	return fmt.Errorf("%w: %w: a Java controller would stop placing replicas, or drop them, and %s",
		helix.ErrInvalid, fault, sign)
}

// signOfJava says why a Java controller may be expected to lead, or returns "".
func (c *Check) signOfJava(ctx context.Context) (string, error) {
	leader, err := c.readOrEmpty(ctx, layout.Leader)
	if err != nil {
		return "", err
	}
	if isJava(leader.Simple[field.HelixVersion]) {
		return "one leads this cluster", nil
	}
	history, err := c.readOrEmpty(ctx, layout.ControllerHistory)
	if err != nil {
		return "", err
	}
	if lastJavaLeader(history) != "" {
		return "one has led this cluster", nil
	}
	live, err := c.readAll(ctx, layout.LiveInstances)
	for _, instance := range live {
		if isJava(instance.record.Simple[field.HelixVersion]) {
			return "the participant " + instance.name + " runs Java", nil
		}
	}
	return "", err
}

func isJava(version string) bool { return version != "" && !strings.HasSuffix(version, "-strand") }

func lastJavaLeader(history *helix.Record) (version string) {
	for _, term := range slices.Backward(history.Lists[field.History]) {
		if match := termVersion.FindStringSubmatch(term); match != nil && isJava(match[1]) {
			return match[1]
		}
	}
	return ""
}

// readOrEmpty takes a record that is missing or corrupt for one that says nothing.
func (c *Check) readOrEmpty(ctx context.Context, path helix.Path) (*helix.Record, error) {
	read, err := c.read(ctx, path)
	if errors.Is(err, helix.ErrNotFound) || errors.Is(err, helix.ErrBadRecord) {
		return helix.NewRecord(""), nil
	}
	return read.record, err
}
