package contest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
)

// Run runs a benchmark inside the lab, with a DNS server that knows no name, and returns the program's exit code.
func Run(target string, benchmark func(context.Context) error) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := errors.New("run this with: make " + target)
	if os.Getenv("LAB") != "" {
		err = ServeNames(ctx, os.Getenv("LAB_IP"))
	}
	if err == nil {
		err = benchmark(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		return 1
	}
	return 0
}
