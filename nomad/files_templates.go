package nomad

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"drover/cluster"
)

// taskDirVariables gives the directories that a destination may start with, from the task's own.
var taskDirVariables = strings.NewReplacer(
	"${NOMAD_TASK_DIR}", "local",
	"${NOMAD_SECRETS_DIR}", "secrets",
	"${NOMAD_ALLOC_DIR}", "../alloc",
)

// TemplateFiles lists where an allocation's templates are rendered, by the version of the job
// that it runs. It does not ask the node, so each has only a path and a kind.
func (c *Client) TemplateFiles(ctx context.Context, a *cluster.Alloc) ([]cluster.File, error) {
	var alloc struct {
		Job struct {
			TaskGroups []struct {
				Name  string
				Tasks []struct {
					Name      string
					Templates []struct{ DestPath string }
				}
			}
		}
	}
	if err := c.Get(ctx, "/v1/allocation/"+url.PathEscape(a.ID), InNamespace(a.Namespace), &alloc); err != nil {
		return nil, err
	}
	var files []cluster.File
	for _, group := range alloc.Job.TaskGroups {
		if group.Name != a.Group {
			continue
		}
		for _, task := range group.Tasks {
			for _, template := range task.Templates {
				files = append(files, templateFile(task.Name, template.DestPath))
			}
		}
	}
	return slices.Compact(files), nil
}

// templateFile gives the directory instead, where the file's name holds a variable that
// only the node can fill in.
func templateFile(task, destination string) cluster.File {
	known, _, hasVariable := strings.Cut(taskDirVariables.Replace(destination), "${")
	if hasVariable {
		return cluster.File{Path: path.Join(task, path.Dir(known)), Kind: cluster.Directory}
	}
	return cluster.File{Path: path.Join(task, known), Kind: cluster.RegularFile}
}
