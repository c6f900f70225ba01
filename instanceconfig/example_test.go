package instanceconfig_test

import (
	"fmt"

	"github.com/strand/strand/instanceconfig"
)

func Example() {
	record := instanceconfig.New("Server_a_8098")
	err := instanceconfig.Apply(record,
		instanceconfig.Address("a.example", 8098),
		instanceconfig.SeedTags("DefaultTenant_OFFLINE"),
		instanceconfig.SetOperation(instanceconfig.Evacuate, instanceconfig.ByUser, "new disk"))

	config := instanceconfig.Parse(record)
	fmt.Println(config.Host(), config.Tags(), config.Operation(), config.Assignable(), err)
	// Output: a.example [DefaultTenant_OFFLINE] EVACUATE false <nil>
}
