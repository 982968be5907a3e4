package cluster

// Servers is the state of the region's servers.
type Servers struct {
	// Expected is how many there should be, or 0 if that is not known.
	Expected int
	Alive    int
}
