package hostagent

import "os"

func sharedTempDir() string { return os.TempDir() }

// isPrivate is true, since each user has a temporary folder of their own.
func isPrivate(os.FileInfo) bool { return true }

// closeInherited has nothing to do, since Go passes a child only the handles that it names.
func closeInherited() {}
