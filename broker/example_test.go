package broker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// This cluster has no Pinot servers, so only a query of literals has an answer.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cluster, err := helixtest.StartCluster(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	router, err := routing.New(spectator.New(cluster.Helix()))
	if err != nil {
		log.Fatal(err)
	}
	if err := router.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer router.Close()

	b, err := broker.New(router)
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()

	fmt.Println(printQuery(ctx, b, "SELECT upper('strand') AS name, 6 * 7 AS answer"))
	err = printQuery(ctx, b, "SELECT count(*) FROM logs")
	if exception, ok := errors.AsType[*broker.Error](err); ok {
		fmt.Println(exception.Code, errors.Is(err, routing.ErrNoTable))
	}
	// Output:
	// [{name STRING} {answer LONG}]
	// [STRAND 42]
	// <nil>
	// 190 true
}

func printQuery(ctx context.Context, b *broker.Broker, sql string) error {
	reply, err := b.Query(ctx, broker.Request{SQL: sql})
	if errors.Is(err, broker.ErrPartial) {
		fmt.Println("some rows are missing:", err)
	} else if err != nil {
		return err
	}
	fmt.Println(reply.Columns)
	for _, row := range reply.Rows {
		fmt.Println(row)
	}
	return nil
}

func ExampleBroker_ServeHTTP() {
	var router routing.Router // One that has started, such as a federation's.
	var userOfToken func(*http.Request) (string, error)

	b, err := broker.New(router,
		broker.WithAuthenticator(userOfToken),
		broker.WithAuthorizer(func(_ context.Context, user, table string) error {
			if table == "salaries" && user != "payroll" {
				return errors.New("it is only for payroll")
			}
			return nil
		}),
		broker.WithCapability("fuzzyMatch", capability.Capability{Name: "FUZZY", Revision: 2}))
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	server := httpguard.NewServer(b)
	server.Addr = ":8099"
	log.Print(server.ListenAndServeTLS("cert.pem", "key.pem"))
}
