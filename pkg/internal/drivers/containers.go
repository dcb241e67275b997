package drivers

func containers() []Entry { return nil }
