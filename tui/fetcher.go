package tui

import (
	"context"

	"drover/cluster"
	"drover/logs"
)

// Fetcher reads what no snapshot holds, for the panes that show it. *nomad.Client
// is one. A pane shows an error in place of the data, or says that it is missing.
type Fetcher interface {
	logs.Source
	// ObjectJSON is an object's JSON, in indented lines.
	ObjectJSON(ctx context.Context, subject cluster.Subject) ([]string, error)
	Usage(ctx context.Context, a *cluster.Alloc) ([]cluster.TaskUsage, error)
	// Alloc and Node read one record with all its details.
	Alloc(ctx context.Context, id string) (*cluster.Alloc, error)
	Node(ctx context.Context, id string) (*cluster.Node, error)
	JobVersions(ctx context.Context, key cluster.JobKey) ([]cluster.JobVersion, error)
	// ComparedVersions is JobVersions with the values that each changed.
	ComparedVersions(ctx context.Context, key cluster.JobKey, namesTokens bool) ([]cluster.ComparedVersion, error)
	ListFiles(ctx context.Context, a *cluster.Alloc, dir string) (cluster.FileList, error)
	ReadFile(ctx context.Context, a *cluster.Alloc, path string, fromEnd bool) (cluster.FileContent, error)
	TemplateFiles(ctx context.Context, a *cluster.Alloc) ([]cluster.File, error)
}
