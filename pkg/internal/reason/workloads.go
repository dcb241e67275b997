package reason

func workloads() []Info { return nil }
