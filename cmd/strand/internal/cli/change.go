package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/strand/strand/admin"
)

// changeFlags are the flags of every command that changes a cluster.
type changeFlags struct{ dryRun, yes bool }

func (f *changeFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would change and what would follow, and write nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before deleting, losing data or stopping service")
}

// A changeFunc makes a change through an admin. It may be called several times.
type changeFunc func(context.Context, *admin.Admin) error

var (
	errDeclined = errors.New("not confirmed, so nothing was changed")
	errMustAsk  = errors.New("the change must be confirmed")
	errOutdated = errors.New("the cluster has changed, and this would now do more harm than you confirmed")
)

// change previews a change or makes it, as the flags say. If it is made, report prints the answer.
func (a *app) change(ctx context.Context, flags changeFlags, change changeFunc, report func()) error {
	if flags.dryRun {
		preview, err := a.preview(ctx, change)
		if err == nil {
			a.printPreview(preview)
		}
		return err
	}
	var used *admin.Admin // Its session stays open until the command ends.
	noting := func(ctx context.Context, adm *admin.Admin) error {
		used = adm
		return change(ctx, adm)
	}
	var err error
	if flags.yes {
		err = a.administerChange(ctx, func(ctx context.Context, adm *admin.Admin) error {
			return noting(ctx, adm.Allowing(admin.AnyHarm))
		})
	} else {
		err = a.changeAsking(ctx, noting)
	}
	if err != nil {
		return err
	}
	report()
	a.warnOfRoom(ctx, used)
	return nil
}

// changeTime bounds a change by default. In a large cluster, foretelling its effects takes
// longer than one should wait for an answer from ZooKeeper.
const changeTime = 2 * time.Minute

// administerChange is administer, but that by default --timeout bounds only the wait for an answer.
func (a *app) administerChange(ctx context.Context, change changeFunc) error {
	if a.timeoutGiven() {
		return a.administer(ctx, change)
	}
	cluster, err := a.reach(ctx)
	unreached := errorCode(err) == codeUnavailable || errorCode(err) == codeLoginDenied
	if cluster == nil || unreached { // A missing cluster is for the change to judge.
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	return a.withAdvice(ctx, cluster, change(ctx, admin.New(cluster)))
}

func (a *app) preview(ctx context.Context, change changeFunc) (preview admin.Preview, err error) {
	err = a.administerChange(ctx, func(ctx context.Context, adm *admin.Admin) error {
		preview, err = adm.DryRun(ctx, func(adm *admin.Admin) error { return change(ctx, adm) })
		return err
	})
	return preview, err
}

// changeAsking makes a change at once if it needs no consent. If it does, it is given up
// before its first write, since --timeout is not to run while a person reads. The answer
// then holds for the harm that was shown, and for no other.
func (a *app) changeAsking(ctx context.Context, change changeFunc) error {
	attempt := func(confirm func(admin.Preview) error) error {
		return a.administerChange(ctx, func(ctx context.Context, adm *admin.Admin) error {
			return change(ctx, adm.Confirming(confirm))
		})
	}
	err := attempt(func(admin.Preview) error { return errMustAsk })
	if !errors.Is(err, errMustAsk) {
		return err
	}
	shown, err := a.preview(ctx, change)
	if err != nil {
		return err
	}
	if err := a.confirmPreview(ctx, shown); err != nil {
		return err
	}
	return attempt(func(now admin.Preview) error {
		if !shown.Covers(now) {
			return errOutdated
		}
		return nil
	})
}

// confirmPreview shows a change on the terminal, if there is one, and asks whether to make it.
func (a *app) confirmPreview(ctx context.Context, preview admin.Preview) error {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		showPreview(a.errOut, preview)
	}
	return a.confirm(ctx, question(preview))
}

// confirm asks whether to do something, which is put as a verb and its object.
func (a *app) confirm(ctx context.Context, question string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return usagef("there is no terminal to ask on, so pass --yes to %s", question)
	}
	a.errOut.Promptf("In cluster %s at %s, %s? [y/N] ", a.cluster, a.zk, question)
	line, err := fromStdin(ctx, func(r io.Reader) ([]byte, error) { return bufio.NewReader(r).ReadBytes('\n') })
	if err != nil {
		a.errOut.Blank()
	}
	if answer := strings.ToLower(strings.TrimSpace(string(line))); answer != "y" && answer != "yes" {
		return errDeclined
	}
	return nil
}

// fromStdin gives up when ctx ends. The read cannot be cancelled, and ends with the process.
func fromStdin(ctx context.Context, read func(io.Reader) ([]byte, error)) ([]byte, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		data, err := read(os.Stdin)
		done <- result{data: data, err: err}
	}()
	select {
	case r := <-done:
		return r.data, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
