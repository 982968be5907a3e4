package history

import (
	"os"
	"path/filepath"
	"regexp"
)

// unsafeInFolderName matches what some file system would refuse, or a shell would need quoted.
var unsafeInFolderName = regexp.MustCompile(`[^A-Za-z0-9.@-]`)

// ClusterFolder is the folder under root for a cluster that has one or more names. It
// prefers one that holds history already, so that adding an address loses none.
func ClusterFolder(root string, names []string) string {
	folderOf := func(name string) string { return filepath.Join(root, unsafeInFolderName.ReplaceAllString(name, "_")) }
	for _, name := range names {
		if HasSegments(folderOf(name)) {
			return folderOf(name)
		}
	}
	return folderOf(names[0])
}

// HasSegments reports whether a folder is one cluster's, with something recorded.
func HasSegments(dir string) bool {
	files, _ := listSegments(dir)
	return len(files) > 0
}

// ClusterFolders lists the folders under root that hold history, or that cannot be read.
func ClusterFolders(root string) ([]string, error) {
	entries, err := os.ReadDir(root)
	var folders []string
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		files, listErr := listSegments(dir)
		if len(files) > 0 || listErr != nil && !entry.Type().IsRegular() {
			folders = append(folders, dir)
		}
	}
	return folders, err
}
