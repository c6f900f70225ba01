package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/problems"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// sharing is what a term tells other processes of its problems with storing records. Package
// problems describes the record.
type sharing struct {
	// sizes holds the records that are too large or nearly so.
	sizes map[helix.Path]problems.Problem
	// stored is what the record says, without the texts. Known is false until this term has seen to it.
	stored []problems.Problem
	known  bool
}

// A sizeError is a problem with the size of a stored record.
type sizeError struct{ problems.Problem }

func (e sizeError) Error() string { return e.Text }

func (e sizeError) Is(target error) bool {
	return target == helix.ErrTooLarge && e.Cause == problems.TooLarge
}

func sizeOf(p problems.Problem) subject {
	return subject{resource: p.Resource, instance: p.Instance, aspect: string(p.Cause) + " " + string(p.Path)}
}

// observeSize posts or takes down the problem with the size of a record that has changed.
func (t *term) observeSize(snap *spectator.Snapshot, path helix.Path) {
	p, found := problems.OfSize(snap, path)
	if last, had := t.sharing.sizes[path]; had && last.Cause != p.Cause {
		delete(t.sharing.sizes, path)
		t.board.report(sizeOf(last), nil)
	}
	if found {
		t.sharing.sizes[path] = p
		t.board.report(sizeOf(p), sizeError{p})
	}
}

// storageProblems returns those that other processes are told of, the worst first.
func (b *board) storageProblems() (all []problems.Problem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for about, err := range b.problems {
		if size, ok := errors.AsType[sizeError](err); ok {
			all = append(all, size.Problem)
		} else if strings.HasSuffix(about.aspect, writeAspect) {
			all = append(all, failedWrite(about, err))
		}
	}
	worstFirst := []problems.Cause{problems.Quota, problems.TooLarge, problems.Failed, problems.NearLimit}
	slices.SortFunc(all, func(a, b problems.Problem) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worstFirst, a.Cause), slices.Index(worstFirst, b.Cause)),
			cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Instance, b.Instance),
			cmp.Compare(a.Path, b.Path),
		)
	})
	return all
}

func failedWrite(about subject, err error) problems.Problem {
	p := problems.Problem{Cause: problems.Failed, Resource: about.resource, Instance: about.instance}
	p.Text = fmt.Sprintf("a write of the leader fails: %v", err)
	switch {
	case errors.Is(err, zkconn.ErrQuota):
		p.Cause = problems.Quota
	case errors.Is(err, helix.ErrTooLarge):
		p.Cause = problems.TooLarge
		if about.resource != "" {
			p.Text += ": " + problems.ResourceAdvice
		}
	}
	return p
}

// shareProblems brings the record of problems up to date, or leaves that to the next pass. A text
// that changes, as it does with a size or a message's id, is not worth a write.
func (t *term) shareProblems(ctx context.Context) {
	all := t.board.storageProblems()
	same := func(a, b problems.Problem) bool {
		a.Text = b.Text
		return a == b
	}
	if t.sharing.known && slices.EqualFunc(all, t.sharing.stored, same) {
		return
	}
	err := t.replaceProblems(ctx, all)
	t.sharing.stored = all
	t.sharing.known = err == nil
	if err != nil {
		t.board.log.Debug("cannot store the record of problems", zap.Error(err))
	}
}

// replaceProblems deletes the record and creates it anew. That makes it this session's, and a
// quota refuses no deletion, so what is out of date goes even where nothing can take its place.
func (t *term) replaceProblems(ctx context.Context, all []problems.Problem) error {
	path := layout.Abs(t.cluster, layout.Problems)
	var removal []zkconn.Op
	_, err := t.fence.session.Stat(ctx, path)
	if err == nil {
		removal = append(removal, t.fence.remove(layout.Problems))
	} else if !isMissing(err) {
		return err
	}
	if len(all) == 0 {
		return t.fence.commit(ctx, removal)
	}
	data, err := t.cluster.Codec().Encode(path, problems.Record(t.session, all))
	if err == nil {
		err = t.fence.commit(ctx, append(removal, zkconn.CreateOp(path, data, zkconn.Ephemeral)))
	}
	if err != nil && !interrupted(ctx, err) {
		return errors.Join(err, t.fence.commit(ctx, removal))
	}
	return err
}

// nameQuotas adds to each error that a quota has caused which quota that is.
func (f *fence) nameQuotas(ctx context.Context, errs []error) {
	if !slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, zkconn.ErrQuota) }) {
		return
	}
	quotas, _ := f.session.Quotas(ctx, f.cluster.Root()) // Without them, an error still says that it was a quota.
	for i, err := range errs {
		errs[i] = f.session.NameQuota(err, quotas)
	}
}

func (f *fence) nameQuota(ctx context.Context, err error) error {
	errs := []error{err}
	f.nameQuotas(ctx, errs)
	return errs[0]
}
