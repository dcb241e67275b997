// Command empty does nothing. Quick commands are timed against it.
package main

func main() {}
