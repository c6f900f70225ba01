package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/strand/strand/httpguard"
)

// hostRule is for the help of each command that serves HTTP with no login.
const hostRule = `To keep web pages out, a request must name an IP address, localhost, this machine,
the host of --listen, or one of --allow-host.`

// An endpoint is the flags that say where an HTTP server listens, and what it is called.
type endpoint struct {
	listen  string
	allowed []string
}

func (e *endpoint) flags(cmd *cobra.Command, initial string) {
	listenFlag(cmd, &e.listen, initial)
	checked := func(name string) (string, error) { return name, httpguard.Hosts{name}.Check() }
	cmd.Flags().Var(list(&e.allowed, "NAME", checked), "allow-host",
		"a further host name by which clients call this server, as through a proxy, or * for any; repeatable")
}

func (e *endpoint) hosts() httpguard.Hosts {
	machine, _ := os.Hostname() // A machine with no name is not called by it.
	return append(httpguard.Hosts{e.listen, machine}, e.allowed...)
}

func (a *app) httpServer(handler http.Handler) *http.Server {
	server := httpguard.NewServer(handler)
	server.ErrorLog = zap.NewStdLog(a.log)
	return server
}

// listenFlag adds --listen. Other interfaces than loopback must be asked for by name.
func listenFlag(cmd *cobra.Command, to *string, initial string) {
	*to = initial
	v := one(to, "ADDRESS", func(text string) (string, error) {
		host, port, err := net.SplitHostPort(text)
		return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), err
	})
	v.initial = initial
	cmd.Flags().Var(v, "listen", "the HOST:PORT to listen on; no host means loopback, and port 0 a free one")
}

func cannotListen(err error) error { return fmt.Errorf("%w; --listen chooses another address", err) }
