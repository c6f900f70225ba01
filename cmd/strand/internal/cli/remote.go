package cli

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
)

type storedRemote struct {
	Alias      string  `json:"alias"`
	Cluster    string  `json:"cluster"`
	Connect    string  `json:"connect"`
	Required   bool    `json:"required"`
	CopyOf     string  `json:"copyOf,omitempty"`
	Preference int     `json:"preference"`
	Timeout    float64 `json:"queryTimeoutSeconds,omitzero"`
}

func (a *app) remoteVerbs() *cobra.Command {
	return group("remote", "List, add and remove the secondary clusters stored in the primary",
		&cobra.Command{
			Use:     "list",
			Short:   "List the stored secondaries",
			Example: examples("remote list"),
			Args:    takes(0, 0),
			RunE:    func(cmd *cobra.Command, _ []string) error { return a.within(cmd.Context(), a.listRemotes) },
		},
		a.addRemote(),
		a.verb(verb{
			use:     "remove ALIAS",
			short:   "Stop federating with a secondary, whose data stays",
			example: "remote remove west",
			args:    takes(1, 1),
			run:     onOne("Removed secondary %s", (*admin.Admin).RemoveRemote),
		}))
}

func (a *app) addRemote() *cobra.Command {
	var settings admin.Remote
	cmd := a.verb(verb{
		use:   "add ALIAS=CLUSTER@CONNECT",
		short: "Store a secondary, in place of any with its alias",
		long: `Store a secondary in the primary, in place of any with its alias. Running brokers pick it up.
The entry holds no secret: this command takes a secondary's credentials from STRAND_AUTH_<ALIAS>,
STRAND_SASL_<ALIAS>, STRAND_KEYTAB_<ALIAS> or STRAND_KERBEROS_<ALIAS>.`,
		example: "remote add west=Pinot@zk1:2181,zk2:2181/prod\n" +
			"remote add standby=Pinot@zk9:2181 --copy-of west --preference 1",
		args: takes(1, 1),
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			r, err := federation.ParseRemote(args[0])
			if err != nil {
				return "", usageError{err}
			}
			settings.Alias = r.Alias
			settings.Cluster = r.Cluster
			settings.Connect = r.Connect
			return "Stored secondary " + r.Alias, adm.AddRemote(ctx, settings)
		},
	})
	flags := cmd.Flags()
	flags.BoolVar(&settings.Required, "required", false,
		"fail queries that it is missing from, rather than answer partially")
	flags.StringVar(&settings.CopyOf, "copy-of", "",
		"the `CLUSTER` that has the same data, so that a query asks only one of them")
	flags.IntVar(&settings.Preference, "preference", 0, "its rank `N` among copies, lowest first")
	flags.DurationVar(&settings.Timeout, "query-timeout", 0, "the `DURATION` that its servers get to answer a query")
	return cmd
}

func (a *app) listRemotes(ctx context.Context, primary *helix.Cluster) error {
	found, err := federation.Remotes(ctx, primary)
	partial := found != nil && errors.Is(err, helix.ErrBadRecord)
	if err != nil && !partial {
		return err
	}
	var remotes []storedRemote
	table := console.NewTable("ALIAS", "CLUSTER", "CONNECT", "REQUIRED", "COPY OF", "PREFERENCE", "QUERY TIMEOUT")
	for _, r := range found {
		remotes = append(remotes, storedRemote{
			Alias:      r.Alias,
			Cluster:    r.Cluster,
			Connect:    r.Connect,
			Required:   r.Required,
			CopyOf:     r.CopyOf,
			Preference: r.Preference,
			Timeout:    r.Timeout.Seconds(),
		})
		timeout := "-"
		if r.Timeout > 0 {
			timeout = r.Timeout.String()
		}
		table.Add(console.Plain, r.Alias, r.Cluster, r.Connect,
			yesNo(r.Required), cmp.Or(r.CopyOf, "-"), strconv.Itoa(r.Preference), timeout)
	}
	a.print(map[string][]storedRemote{"remotes": remotes}, func() { a.out.Table(table, "No secondaries are stored.") })
	if partial {
		a.warnf("%v", err)
	}
	return exitPartial.when(partial)
}
