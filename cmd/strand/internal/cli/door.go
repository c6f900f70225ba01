package cli

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/broker"
)

// A door is the flags that say where a broker listens, and whom it lets in.
type door struct {
	endpoint
	usersFile     string
	noCredentials bool
	cert, key     string
	// localOnly says that the broker is on loopback and has no users. It is set by open.
	localOnly bool
}

func (d *door) flags(cmd *cobra.Command) {
	d.endpoint.flags(cmd, "127.0.0.1:8099")
	flags := cmd.Flags()
	flags.StringVar(&d.usersFile, "users-file", "",
		"let in only those with a USER:PASSWORD on a line of this `FILE` (default: those in $STRAND_BROKER_USERS)")
	flags.BoolVar(&d.noCredentials, "no-credentials", false,
		"let anyone who can reach an address other than loopback read every table")
	flags.StringVar(&d.cert, "https-cert", "", "serve HTTPS, with the certificate in this PEM `FILE`")
	flags.StringVar(&d.key, "https-key", "", "the PEM `FILE` with its key (default: the certificate's)")
	cmd.MarkFlagsMutuallyExclusive("users-file", "no-credentials")
}

func (d *door) scheme() string {
	if d.cert != "" {
		return "https"
	}
	return "http"
}

// open listens, and returns the options that keep out whom the flags do not let in.
func (d *door) open() (net.Listener, []broker.Option, error) {
	address, err := net.ResolveTCPAddr("tcp", d.listen)
	if err != nil {
		return nil, nil, cannotListen(err)
	}
	opts, err := d.guard(address.IP.IsLoopback())
	if err != nil {
		return nil, nil, err
	}
	identity, err := loadIdentity("--https", d.cert, d.key)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, nil, cannotListen(err)
	}
	if identity != nil {
		return tls.NewListener(listener, &tls.Config{Certificates: identity}), opts, nil
	}
	return listener, opts, nil
}

func (d *door) guard(loopback bool) ([]broker.Option, error) {
	source, lines, err := readSecret("--users-file", d.usersFile, "STRAND_BROKER_USERS")
	switch {
	case err != nil:
		return nil, err
	case lines != "" && d.noCredentials:
		return nil, usagef("--no-credentials does not go with the users in %s", source)
	case lines != "":
		known, err := parseUsers(source, lines)
		return []broker.Option{broker.WithAuthenticator(known.authenticate)}, err
	case loopback:
		d.localOnly = true
		return nil, nil
	case d.noCredentials:
		return []broker.Option{broker.WithoutCredentials()}, nil
	default:
		return nil, usagef("--listen %s is not loopback, and whoever reaches it could read every table: "+
			"pass --users-file, or --no-credentials to allow that", d.listen)
	}
}

// users has a hash of each USER:PASSWORD, so that comparing takes the same time for any guess.
type users [][sha256.Size]byte

// parseUsers never puts a line into its error, since that may be a password.
func parseUsers(source, lines string) (users, error) {
	var known users
	for i, line := range strings.Split(lines, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		user, password, _ := strings.Cut(line, ":")
		if user == "" || password == "" {
			return nil, usagef("%s: line %d is not USER:PASSWORD", source, i+1)
		}
		known = append(known, sha256.Sum256([]byte(line)))
	}
	if len(known) == 0 {
		return nil, usagef("%s has no USER:PASSWORD", source)
	}
	return known, nil
}

func (u users) authenticate(r *http.Request) (string, error) {
	user, password, _ := r.BasicAuth()
	given := sha256.Sum256([]byte(user + ":" + password))
	matches := 0
	for _, known := range u {
		matches += subtle.ConstantTimeCompare(given[:], known[:])
	}
	if matches == 0 {
		return "", errors.New("the user or the password is missing or wrong")
	}
	return user, nil
}
