package cluster

import "time"

// FileKind is what an entry of a directory is, in words.
type FileKind string

// The kinds. Only the first three can be opened.
const (
	RegularFile FileKind = "file"
	Directory   FileKind = "directory"
	Symlink     FileKind = "link"
	FIFO        FileKind = "FIFO"
	Socket      FileKind = "socket"
	DeviceFile  FileKind = "device"
	SpecialFile FileKind = "special file"
)

// File is an entry in an allocation's directory. No snapshot holds one.
type File struct {
	Path     string // from the allocation's directory, with no slash at either end
	Kind     FileKind
	Size     int64
	Modified time.Time
}

// FileList is the entries of one directory.
type FileList struct {
	Files   []File
	LeftOut int // entries past the limit
}

// FileContent is a file, and as much of it as was read. Only a regular file that is
// not binary has any data.
type FileContent struct {
	File
	Data     []byte
	Offset   int64 // of Data in the file
	IsBinary bool
}

// IsPartial reports whether the file has more than was read.
func (c FileContent) IsPartial() bool { return c.Offset > 0 || int64(len(c.Data)) < c.Size }
