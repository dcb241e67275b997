package cluster_test

import (
	"context"
	"fmt"
	"log"

	"devk/pkg/cluster"
)

// This takes an engine, so it is only compiled here. TestGoAPI among the integration tests runs the same calls.
func Example() {
	ctx := context.Background()
	c, err := cluster.New("e2e", cluster.Options{Flags: map[string][]string{"kubernetes-version": {"1.37"}}})
	if err != nil {
		log.Fatal(err)
	}
	config, err := c.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the API server is at", config.Host)
	if err := c.Delete(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleReason() {
	_, err := cluster.New("e2e", cluster.Options{Flags: map[string][]string{"memroy": {"4g"}}})
	fmt.Println(cluster.Reason(err), err)
	// Output: DEVK_USAGE There is no setting "memroy"
}
