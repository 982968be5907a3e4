package nomad

import "hash/maphash"

// wireJobMeta may hold secrets, so a record keeps only its hash, and the keys that drover knows.
type wireJobMeta map[string]string

var metaSeed = maphash.MakeSeed()

// hash does not depend on the order of the keys. It is 0 if there are none.
func (m wireJobMeta) hash() uint64 {
	var sum uint64
	for key, value := range m {
		sum += maphash.Comparable(metaSeed, [2]string{key, value})
	}
	return sum
}
