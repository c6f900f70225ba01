package admin

import "context"

func mayHarm(Change) bool { return false }

func (a *Admin) foresee(context.Context, []Change) (Effects, error) { return Effects{}, nil }
