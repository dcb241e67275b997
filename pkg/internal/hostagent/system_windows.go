package hostagent

import "os"

func sharedTempDir() string { return os.TempDir() }

// closeInherited has nothing to do, since Go passes a child only the handles that it names.
func closeInherited() {}
