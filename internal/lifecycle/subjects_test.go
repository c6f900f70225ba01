package lifecycle_test

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/observe/statuspage"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A component is whatever has the life cycle.
type component interface {
	Start(ctx context.Context) error
	Close() error
}

// A subject is one type that the contract holds for.
type subject struct {
	name string
	// build returns a component that has not been started. Recovered reports whether
	// it has caught up with the one call of [rig.disturb].
	build func(t *testing.T, r *rig) (c component, recovered func() bool)
}

// isClient marks the one subject whose Start asks the server for nothing but a
// session, and that the rig does not close apart from the component.
func (s subject) isClient() bool { return s.name == "helix.Client" }

var subjects = []subject{
	{name: "helix.Client", build: buildClient},
	{name: "spectator.Listener", build: buildListener},
	{name: "capability.Tracker", build: buildTracker},
	{name: "participant.Participant", build: buildParticipant},
	{name: "controller.Controller", build: buildController},
	{name: "routing.ClusterRouter", build: buildRouter},
	{name: "federation.Router", build: buildFederation},
	{name: "statuspage.Page", build: buildPage},
}

func buildClient(_ *testing.T, r *rig) (component, func() bool) {
	return r.client, func() bool {
		status := r.client.Status()
		return status.Connection == helix.Connected && status.Sessions > 1
	}
}

func buildListener(_ *testing.T, r *rig) (component, func() bool) {
	listener := spectator.New(r.cluster()).Listen(spectator.InstanceConfigs())
	return listener, func() bool { return listener.Snapshot().InstanceConfigs().Err(newcomer) == nil }
}

func buildTracker(t *testing.T, r *rig) (component, func() bool) {
	tracker, err := capability.NewTracker(spectator.New(r.cluster()))
	require.NoError(t, err)
	return tracker, func() bool { return knowsNewcomer(tracker.Readings()[0]) }
}

func buildParticipant(t *testing.T, r *rig) (component, func() bool) {
	const id = "own_7000"
	succeed := func(context.Context, participant.Transition) error { return nil }
	p, err := participant.New(r.cluster(), id, participant.WithModel("OnlineOffline", succeed))
	require.NoError(t, err)
	return p, func() bool { return r.hasEphemeral("LIVEINSTANCES/" + id) }
}

func buildController(t *testing.T, r *rig) (component, func() bool) {
	c, err := controller.New(r.cluster(), "controller")
	require.NoError(t, err)
	return c, func() bool { return r.hasEphemeral("CONTROLLER/LEADER") }
}

func buildRouter(t *testing.T, r *rig) (component, func() bool) {
	router, err := routing.New(spectator.New(r.cluster()))
	require.NoError(t, err)
	return router, func() bool { return knowsNewcomer(router.View().Capabilities()) }
}

func buildFederation(t *testing.T, r *rig) (component, func() bool) {
	primary, err := routing.New(spectator.New(r.cluster()))
	require.NoError(t, err)
	router, err := federation.New(primary, federation.WithStoredRemotes())
	require.NoError(t, err)
	return router, func() bool {
		clusters := router.Clusters()
		return len(clusters) == 1 && knowsNewcomer(clusters[0].Capabilities)
	}
}

func buildPage(t *testing.T, r *rig) (component, func() bool) {
	page, err := statuspage.New(spectator.New(r.cluster()))
	require.NoError(t, err)
	return page, func() bool {
		response := httptest.NewRecorder()
		page.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		return strings.Contains(response.Body.String(), newcomer)
	}
}

func knowsNewcomer(reading *capability.Reading) bool {
	if reading == nil {
		return false
	}
	isNewcomer := func(m capability.Member) bool { return m.Instance == newcomer }
	return slices.ContainsFunc(reading.Members(capability.Server, "ANY"), isNewcomer)
}

func TestEveryExportedTypeWithStartAndCloseIsASubject(t *testing.T) {
	methods := exportedMethods(t, "../..")
	var found []string
	for name, has := range methods {
		if slices.Contains(has, "Start") && slices.Contains(has, "Close") {
			found = append(found, name)
		}
	}
	var covered []string
	for _, s := range subjects {
		covered = append(covered, s.name)
	}
	require.ElementsMatch(t, found, covered, "the types in the source are A, and the subjects B")
}

// exportedMethods returns the methods that are declared on each exported type of the
// packages that a user can import, by names such as "helix.Client".
func exportedMethods(t *testing.T, root string) map[string][]string {
	methods := map[string][]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		name := entry.Name()
		unimportable := name == "internal" || name == "testdata" || strings.HasPrefix(name, ".")
		if entry.IsDir() && unimportable {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, decl := range file.Decls {
			method, ok := decl.(*ast.FuncDecl)
			if ok && ast.IsExported(receiverOf(method)) {
				key := file.Name.Name + "." + receiverOf(method)
				methods[key] = append(methods[key], method.Name.Name)
			}
		}
		return nil
	})
	require.NoError(t, err)
	return methods
}

// receiverOf returns the name of a method's type, or "" for a function.
func receiverOf(method *ast.FuncDecl) string {
	if method.Recv == nil {
		return ""
	}
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}
