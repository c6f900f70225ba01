package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
)

// A stage is the servers and the background processes of one transcript.
type stage struct {
	servers   map[string]*zooKeeper
	processes map[string]*process
	pinots    map[string]*pinotServer
}

type stageKey struct{}

type zooKeeper struct {
	*helixtest.Server
	proxy  *helixtest.Proxy
	writes int
}

type process struct {
	*exec.Cmd
	exited chan struct{}
}

func newStage() *stage {
	return &stage{servers: map[string]*zooKeeper{}, processes: map[string]*process{}, pinots: map[string]*pinotServer{}}
}

func stageOf(ts *testscript.TestScript) *stage { return ts.Value(stageKey{}).(*stage) }

// zk NAME [TREE|tls] starts a server, with a recorded tree or over TLS, and sets
// $NAME to its address. Its authority is then in ca.pem.
func startZooKeeper(ts *testscript.TestScript, args []string) {
	var opts []helixtest.ServerOption
	if len(args) > 1 && args[1] == "tls" {
		args, opts = args[:1], append(opts, helixtest.WithTLS(loopbackTLS(ts)))
	}
	server, err := helixtest.StartServer(opts...)
	ts.Check(err)
	ts.Defer(func() { _ = server.Close() })
	if len(args) > 1 {
		ts.Check(server.Load(recorded.Open(args[1])))
	}
	proxy, err := helixtest.StartProxy(server.Addr())
	ts.Check(err)
	ts.Defer(func() { _ = proxy.Close() })
	stageOf(ts).servers[args[0]] = &zooKeeper{Server: server, proxy: proxy}
	ts.Setenv(args[0], proxy.Addr())
}

// loopbackTLS writes its authority to ca.pem, and the same certificate's key to key.pem.
func loopbackTLS(ts *testscript.TestScript) *tls.Config {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	ts.Check(os.WriteFile(ts.MkAbs("ca.pem"), authority, 0o600))
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return &tls.Config{Certificates: donor.TLS.Certificates}
}

// users NAME USER:PASSWORD... has a server demand a login as one of these, and cuts its connections.
func users(ts *testscript.TestScript, args []string) {
	passwords := map[string]string{}
	for _, pair := range args[1:] {
		user, password, _ := strings.Cut(pair, ":")
		passwords[user] = password
	}
	server := stageOf(ts).servers[args[0]]
	server.RequireSASL(passwords)
	server.Disconnect()
}

// put NAME PATH DATA writes a znode.
func put(ts *testscript.TestScript, args []string) {
	stageOf(ts).servers[args[0]].Put(args[1], []byte(args[2]))
}

// fault NAME cut|silence|restore breaks or mends the way to a server.
func fault(ts *testscript.TestScript, args []string) {
	proxy := stageOf(ts).servers[args[0]].proxy
	map[string]func(){"cut": proxy.Cut, "silence": proxy.Silence, "restore": proxy.Restore}[args[1]]()
}

// written NAME checks that a client has written to a server since the last such check.
func written(ts *testscript.TestScript, negated bool, args []string) {
	server := stageOf(ts).servers[args[0]]
	before := server.writes
	server.writes = server.Stats().Writes
	if unchanged := server.writes == before; unchanged != negated {
		ts.Fatalf("%d writes", server.writes-before)
	}
}

// exits CODE PROGRAM ARG... runs a program and checks its exit code.
func exits(ts *testscript.TestScript, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d", code)
	}
}

// spawn NAME PROGRAM ARG... runs a program in the background, with its output in
// NAME.out and NAME.err. Unlike exec's, that can be read while it runs.
func spawn(ts *testscript.TestScript, args []string) {
	p := &process{exec.Command(args[1], args[2:]...), make(chan struct{})}
	p.Dir = ts.MkAbs(".")
	for _, name := range []string{"STRAND_ZK", "STRAND_CLUSTER", "GORACE", "GOCOVERDIR"} {
		p.Env = append(p.Env, name+"="+ts.Getenv(name))
	}
	for suffix, stream := range map[string]*io.Writer{".out": &p.Stdout, ".err": &p.Stderr} {
		file, err := os.Create(ts.MkAbs(args[0] + suffix))
		ts.Check(err)
		defer file.Close()
		*stream = file
	}
	ts.Check(p.Start())
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	ts.Defer(func() {
		_ = p.Process.Kill()
		<-p.exited
	})
	stageOf(ts).processes[args[0]] = p
}

// await FILE PATTERN [VARIABLE] waits for a match, and keeps its first group.
func await(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if match := pattern.FindStringSubmatch(ts.ReadFile(args[0])); match != nil {
			if len(args) > 2 {
				ts.Setenv(args[2], match[1])
			}
			return
		}
	}
	ts.Fatalf("no match in:\n%s", ts.ReadFile(args[0]))
}

// send NAME INT|TERM signals a spawned program.
func send(ts *testscript.TestScript, args []string) {
	p := stageOf(ts).processes[args[0]]
	ts.Check(p.Process.Signal(map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM}[args[1]]))
}

// signal NAME INT|TERM checks that a spawned program leaves with exit code 0.
func signal(ts *testscript.TestScript, args []string) {
	send(ts, args)
	left(ts, args)
}

// left NAME waits for a spawned program to end with exit code 0.
func left(ts *testscript.TestScript, args []string) {
	p := stageOf(ts).processes[args[0]]
	select {
	case <-p.exited:
	case <-time.After(testenv.Patience):
		ts.Fatalf("still running")
	}
	if !p.ProcessState.Success() {
		ts.Fatalf("%v:\n%s", p.ProcessState, ts.ReadFile(args[0]+".err"))
	}
}

// get URL [HEADER=VALUE] prints the status and the body. It trusts ca.pem.
func get(ts *testscript.TestScript, args []string) {
	answer, err := prepareGet(ts, args)()
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), answer)
}

// getting FILE URL is get in the background, with its output or its error in a file.
func getting(ts *testscript.TestScript, args []string) {
	file, run := ts.MkAbs(args[0]), prepareGet(ts, args[1:])
	ts.Check(os.WriteFile(file, nil, 0o600))
	var running sync.WaitGroup
	ts.Defer(running.Wait)
	running.Go(func() {
		answer, err := run()
		_ = os.WriteFile(file, fmt.Append(nil, answer, err), 0o600)
	})
}

func prepareGet(ts *testscript.TestScript, args []string) func() (string, error) {
	request, err := http.NewRequest(http.MethodGet, args[0], nil)
	ts.Check(err)
	for _, header := range args[1:] {
		name, value, _ := strings.Cut(header, "=")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	roots := x509.NewCertPool()
	authority, _ := os.ReadFile(ts.MkAbs("ca.pem"))
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	client := http.Client{Transport: transport, Timeout: testenv.Patience}
	return func() (string, error) {
		response, err := client.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return fmt.Sprintf("%s\n%s", response.Status, body), err
	}
}
