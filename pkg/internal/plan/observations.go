package plan

import "devk/pkg/driver"

// Observations are all that a plan knows of the world.
type Observations struct {
	Driver DriverFacts
	Host   driver.Host
	// Machines are by the name of their node.
	Machines map[string]Machine
	// Proxy has this computer's proxy variables, without their passwords.
	Proxy map[string]string
	// HasBaseline is true if a first start has saved what a reset goes back to.
	HasBaseline bool
	// HasUndo is true if a restore was cut short.
	HasUndo bool
	// BrokenAddons has why each folder of manifests cannot be read.
	BrokenAddons map[string]error
	// Holdings has the data that goes with each node and folder that is at risk. It is nil if no API server answers.
	Holdings map[string][]string
}

// DriverFacts describe the cluster's driver.
type DriverFacts struct {
	driver.Traits
	// Adopts is true if the nodes are hosts that exist without devk.
	Adopts bool
	// Relays is true if machines may reach this computer's loopback.
	Relays  bool
	Options []driver.Option
}

// Machine is what a driver says of one.
type Machine struct {
	Status driver.Status
	// HasDisk is true of a machine that is missing, if its disk has outlived it.
	HasDisk bool
	// Unreachable is why a host could not be asked for its status.
	Unreachable error
	// Facts are those of an adopted host.
	Facts driver.Facts
}
