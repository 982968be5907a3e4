package nomad

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
)

// wireDiff is a job, a group, a task, a block or a field in a diff.
type wireDiff struct {
	Type, Name, Old, New               string
	Fields, Objects, TaskGroups, Tasks []wireDiff
}

// nonSecretFields are those whose values may be shown. Any other could hold a secret.
var nonSecretFields = []string{
	"Count", "CPU", "Cores", "MemoryMB", "MemoryMaxMB", "SizeMB", "Priority", "Driver", "NodePool", "image",
}

// bookkeepingFields differ between versions without being part of what was submitted.
var bookkeepingFields = []string{"Stop", "NomadTokenID"}

// diffPath is a place in a job, as the start of a field's name.
type diffPath struct{ full, short string }

func (p diffPath) child(name string, isImplied bool) diffPath {
	p.full += name + "."
	if !isImplied {
		p.short += name + "."
	}
	return p
}

func (p diffPath) change(d *wireDiff) cluster.FieldChange {
	return cluster.FieldChange{Field: p.full + d.Name, ShortField: p.short + d.Name, Type: strings.ToLower(d.Type)}
}

// diffReader flattens the diff that leads to a version.
type diffReader struct {
	version     *wireVersion
	showsValues bool
	// revealsSecrets leaves templates and credentials unmasked, where values are shown.
	revealsSecrets bool
	// listsBlockFields gives the fields of a block that was added or deleted, in place of its name.
	listsBlockFields bool
}

// unsetValues are what Nomad stores in a field that the job does not set.
var unsetValues = []string{"", "0", "0s", "false"}

// jobChanges lists the differences in a whole job. A field keeps its full name if its
// short one is taken, as when the job and its only group both have a Meta[v].
func (r diffReader) jobChanges(job *wireDiff) []cluster.FieldChange {
	list := r.changes(job, diffPath{})
	fullNames := map[string]string{} // the first, by short name
	for i, change := range list {
		first, isTaken := fullNames[change.ShortField]
		if !isTaken {
			fullNames[change.ShortField] = change.Field
		} else if first != change.Field {
			list[i].ShortField = change.Field
		}
	}
	return list
}

// changes lists the differences in d, whose own place in the job is path.
func (r diffReader) changes(d *wireDiff, path diffPath) []cluster.FieldChange {
	var list []cluster.FieldChange
	for _, f := range d.Fields {
		if f.Type == "None" || slices.Contains(bookkeepingFields, f.Name) {
			continue
		}
		// A name with a bracket has a key or an index of the job's own.
		if d.isAddedOrDeleted() && !strings.Contains(f.Name, "[") && slices.Contains(unsetValues, f.Old+f.New) {
			continue
		}
		change := path.change(&f)
		if slices.Contains(nonSecretFields, f.Name) || r.showsValues && r.revealsSecrets {
			change.Old = f.Old
			change.New = f.New
		} else if r.showsValues {
			isSecret := d.holdsSecret(f.Name)
			change.Old = maskValue(f.Old, isSecret)
			change.New = maskValue(f.New, isSecret)
		}
		list = append(list, change)
	}
	groups := r.version.TaskGroups
	hasOneTaskEach := !slices.ContainsFunc(groups, func(g wireVersionGroup) bool { return len(g.Tasks) > 1 })
	return slices.Concat(list,
		r.changesOfParts(d.Objects, path, false),
		r.changesOfParts(d.TaskGroups, path, len(groups) == 1),
		r.changesOfParts(d.Tasks, path, hasOneTaskEach))
}

func (r diffReader) changesOfParts(parts []wireDiff, path diffPath, isImplied bool) []cluster.FieldChange {
	var list []cluster.FieldChange
	for _, part := range parts {
		if !part.isAddedOrDeleted() {
			list = append(list, r.changes(&part, path.child(part.Name, isImplied))...)
			continue
		}
		var fields []cluster.FieldChange
		if r.listsBlockFields {
			fields = r.changes(&part, path.child(part.Name, false))
		}
		if len(fields) == 0 {
			list = append(list, path.change(&part))
		}
		list = append(list, fields...)
	}
	return list
}

func (d *wireDiff) isAddedOrDeleted() bool { return d.Type == "Added" || d.Type == "Deleted" }

var (
	listItem = regexp.MustCompile(`^(.*)\[(\d+)\]$`)
	// A Nomad or Consul token is a UUID.
	uuidValue = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
)

// holdsSecret reports whether a field of d is a template, is named like a credential, or
// is an argument that the flag or the program before it makes one.
func (d *wireDiff) holdsSecret(field string) bool {
	if field == "EmbeddedTmpl" || strings.Contains(d.Name, "Header") || cluster.IsSecretName(field) {
		return true
	}
	item := listItem.FindStringSubmatch(field)
	if item == nil {
		return false
	}
	index, _ := strconv.Atoi(item[2])
	previous := fmt.Sprintf("%s[%d]", item[1], index-1)
	isSecretFlag := func(arg string) bool { return strings.HasPrefix(arg, "-") && cluster.IsSecretName(arg) }
	before := d.field(previous)
	if isSecretFlag(before.Old) || isSecretFlag(before.New) {
		return true
	}
	program := d.field("image").New + " " + d.field("command").New
	if first := d.field(item[1] + "[0]").New; !strings.HasPrefix(first, "-") {
		program += " " + first
	}
	arg := d.field(field)
	return isMaskedOnlyAfter(program+" "+before.Old, arg.Old) || isMaskedOnlyAfter(program+" "+before.New, arg.New)
}

// field finds one of d's own fields. It is zero if there is none.
func (d *wireDiff) field(name string) wireDiff {
	if i := slices.IndexFunc(d.Fields, func(f wireDiff) bool { return f.Name == name }); i >= 0 {
		return d.Fields[i]
	}
	return wireDiff{}
}

// isMaskedOnlyAfter reports whether an argument looks like a credential in a command
// line, though not by itself.
func isMaskedOnlyAfter(line, arg string) bool {
	return cluster.MaskCredentials(arg) == arg && !strings.HasSuffix(cluster.MaskCredentials(line+" "+arg), arg)
}

func maskValue(value string, isSecret bool) string {
	if value != "" && isSecret || uuidValue.MatchString(value) || strings.Contains(value, "PRIVATE KEY") {
		return cluster.Masked
	}
	return cluster.MaskCredentials(value)
}
