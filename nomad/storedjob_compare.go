package nomad

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"drover/cluster"
	"drover/human"
)

// Nomad compares only neighbouring versions before 1.9, and a job plan needs the right
// to submit. So any two versions are compared here, into the form of Nomad's own diffs.

var (
	// serverFields are written by Nomad, and say nothing of what a job runs.
	serverFields = []string{
		"Version", "VersionTag", "Stable", "Status", "StatusDescription", "SubmitTime",
		"CreateIndex", "ModifyIndex", "JobModifyIndex", "VaultToken", "ConsulToken",
	}
	// freeFormFields have keys that the job's author chooses.
	freeFormFields = []string{"Env", "Meta", "CanaryMeta", "TaggedAddresses", "GetterOptions", "Policy"}
	durationField  = regexp.MustCompile(`(Delay|Timeout|Deadline|Time|Interval|Stagger|Splay|Grace|After|TTL|Disconnect|Duration)$`)
)

// ChangesTo lists what would change if the job became another of its versions. Only counts,
// resources and images have their values, unless showsValues is set. Every change then
// has them, with templates and credentials masked.
func (j *StoredJob) ChangesTo(other *StoredJob, showsValues bool) []cluster.FieldChange {
	return j.changesTo(other, diffReader{showsValues: showsValues})
}

// DiffTo is ChangesTo for the dashboard, which has room for the fields of a block that
// was added or deleted, and a key that reveals what is masked.
func (j *StoredJob) DiffTo(other *StoredJob) cluster.JobDiff {
	return cluster.JobDiff{
		Masked:   j.changesTo(other, diffReader{showsValues: true, listsBlockFields: true}),
		Revealed: j.changesTo(other, diffReader{showsValues: true, listsBlockFields: true, revealsSecrets: true}),
	}
}

func (j *StoredJob) changesTo(other *StoredJob, reader diffReader) []cluster.FieldChange {
	var from, to map[string]any
	var version wireVersion
	// ParseStoredJob has found both to be objects.
	_ = json.Unmarshal(j.document, &from, wireOptions)
	_ = json.Unmarshal(other.document, &to, wireOptions)
	_ = json.Unmarshal(other.document, &version, wireOptions)
	diff := compareObjects("", from, to)
	reader.version = &version
	changes := reader.jobChanges(&diff)
	return slices.DeleteFunc(changes, func(c cluster.FieldChange) bool {
		// A stop disables scaling policies.
		isOfStop := (j.Stop || other.Stop) && strings.HasSuffix(c.Field, ".Scaling.Enabled")
		return isOfStop || c.Field == "Meta["+RerunMetaKey+"]"
	})
}

// DiffersBeyondCounts reports whether two versions differ in more than their groups' counts.
func (j *StoredJob) DiffersBeyondCounts(other *StoredJob) bool {
	return slices.ContainsFunc(j.ChangesTo(other, false), func(c cluster.FieldChange) bool {
		return !slices.ContainsFunc(j.Spec.Groups, func(g *cluster.Group) bool { return c.Field == g.Name+".Count" })
	})
}

func compareObjects(name string, from, to map[string]any) wireDiff {
	diff := wireDiff{Name: name, Type: changeType(from != nil, to != nil, true)}
	for _, key := range unionOfKeys(from, to) {
		if slices.Contains(serverFields, key) || name == "Scaling" && key == "ID" {
			continue
		}
		fromObject, _ := from[key].(map[string]any)
		toObject, _ := to[key].(map[string]any)
		fromParts := namedParts(key, from[key])
		toParts := namedParts(key, to[key])
		switch {
		case key == "Config" || key == "Header" || key == "GetterHeaders":
			diff.Objects = append(diff.Objects, wireDiff{Name: key, Fields: compareValues("", from[key], to[key])})
		case slices.Contains(freeFormFields, key):
			diff.Fields = append(diff.Fields, compareValues(key, from[key], to[key])...)
		case len(fromObject)+len(toObject) > 0:
			diff.Objects = append(diff.Objects, compareObjects(key, fromObject, toObject))
		case key == "TaskGroups":
			diff.TaskGroups = compareParts(fromParts, toParts)
		case key == "Tasks":
			diff.Tasks = compareParts(fromParts, toParts)
		case len(fromParts)+len(toParts) > 0:
			diff.Objects = append(diff.Objects, compareParts(fromParts, toParts)...)
		default:
			diff.Fields = append(diff.Fields, compareValues(key, from[key], to[key])...)
		}
	}
	return diff
}

func compareParts(from, to map[string]map[string]any) []wireDiff {
	var diffs []wireDiff
	for _, name := range unionOfKeys(from, to) {
		diffs = append(diffs, compareObjects(name, from[name], to[name]))
	}
	return diffs
}

// namedParts names the objects of a list: "web" for a group or a task, and otherwise as
// "Services[web]" or, without a name of its own, "Constraints[0]".
func namedParts(key string, value any) map[string]map[string]any {
	list, _ := value.([]any)
	parts := map[string]map[string]any{}
	for i, item := range list {
		object, isObject := item.(map[string]any)
		if !isObject {
			continue
		}
		label := strconv.Itoa(i)
		for _, field := range []string{"DestPath", "Label", "Name"} {
			if text, _ := object[field].(string); text != "" {
				label = text
			}
		}
		name := key + "[" + label + "]"
		if key == "TaskGroups" || key == "Tasks" {
			name = label
		}
		if parts[name] != nil {
			name += "[" + strconv.Itoa(i) + "]"
		}
		parts[name] = object
	}
	return parts
}

// compareValues also lists the values that are the same, since the argument before
// one that changed may show that it is a secret.
func compareValues(name string, from, to any) []wireDiff {
	old := map[string]string{}
	changed := map[string]string{}
	flatten(old, name, from)
	flatten(changed, name, to)
	var fields []wireDiff
	for _, key := range unionOfKeys(old, changed) {
		oldText, wasSet := old[key]
		newText, isSet := changed[key]
		fields = append(fields, wireDiff{Name: key, Old: oldText, New: newText, Type: changeType(wasSet, isSet, oldText != newText)})
	}
	return fields
}

// flatten writes each plain value under a name such as "args[1]" or "Env[HOME]".
func flatten(into map[string]string, name string, value any) {
	child := func(key string) string {
		if name == "" {
			return key
		}
		return name + "[" + key + "]"
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			flatten(into, child(key), item)
		}
	case []any:
		for i, item := range value {
			flatten(into, child(strconv.Itoa(i)), item)
		}
	case float64:
		into[name] = strconv.FormatFloat(value, 'f', -1, 64)
		if durationField.MatchString(name) {
			into[name] = time.Duration(value).String()
		}
	default:
		into[name] = fmt.Sprint(value)
	}
}

func changeType(wasSet, isSet, differs bool) string {
	switch {
	case !wasSet:
		return "Added"
	case !isSet:
		return "Deleted"
	case differs:
		return "Edited"
	}
	return "None"
}

func unionOfKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	keys = slices.Compact(keys)
	slices.SortStableFunc(keys, human.CompareNames)
	return keys
}
