package reason

func virtualMachines() []Info { return nil }
