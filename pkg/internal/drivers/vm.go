package drivers

func virtualMachines() []Entry { return nil }
