package main

import (
	"testing"

	"devk/pkg/driver/drivertest"
)

func TestJournal(t *testing.T) { drivertest.Run(t, drivertest.Open(t, definition(), nil)) }
