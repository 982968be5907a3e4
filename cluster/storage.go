package cluster

// storageTables hold CSI plugins, volumes and claims. STUB
type storageTables struct{}
