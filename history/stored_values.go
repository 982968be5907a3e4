package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// jsonOptions leave out zero fields, and give times and durations in nanoseconds.
var jsonOptions = json.JoinOptions(
	json.OmitZeroStructFields(true),
	json.FormatNilMapAsNull(true),
	json.FormatNilSliceAsNull(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(out *jsontext.Encoder, t time.Time) error {
			if t.IsZero() {
				return out.WriteToken(jsontext.Null)
			}
			return out.WriteToken(jsontext.Int(t.UnixNano()))
		}),
		json.MarshalToFunc(func(out *jsontext.Encoder, d time.Duration) error { return out.WriteToken(jsontext.Int(int64(d))) }),
	)),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(func(in *jsontext.Decoder, t *time.Time) error {
			if in.PeekKind() == 'n' {
				return in.SkipValue()
			}
			var nanos int64
			err := json.UnmarshalDecode(in, &nanos)
			*t = time.Unix(0, nanos)
			return err
		}),
		json.UnmarshalFromFunc(func(in *jsontext.Decoder, d *time.Duration) error { return json.UnmarshalDecode(in, (*int64)(d)) }),
	)),
)

// What cluster numbers is stored by name.
type (
	health          cluster.Health
	role            cluster.Role
	connectionState cluster.ConnectionState
	limitedResource cluster.LimitedResource
)

var (
	healthNames = []string{cluster.HealthUnset: "unset", cluster.Healthy: "healthy", cluster.Unhealthy: "unhealthy"}
	roleNames   = []string{
		cluster.RolePrestart: "prestart", cluster.RoleSidecar: "sidecar", cluster.RoleMain: "main",
		cluster.RolePoststart: "poststart", cluster.RolePoststartSidecar: "poststart-sidecar", cluster.RolePoststop: "poststop",
	}
	connectionStateNames = []string{
		cluster.Connecting: "connecting", cluster.Live: "live", cluster.Polling: "polling", cluster.Stale: "stale",
	}
	limitedResourceNames = []string{
		cluster.TaskMemory: "task-memory", cluster.NodeMemory: "node-memory",
		cluster.NodeDisk: "node-disk", cluster.NodeInodes: "node-inodes",
	}
)

func (v health) MarshalText() ([]byte, error)          { return nameOf(v, healthNames) }
func (v role) MarshalText() ([]byte, error)            { return nameOf(v, roleNames) }
func (v connectionState) MarshalText() ([]byte, error) { return nameOf(v, connectionStateNames) }
func (v limitedResource) MarshalText() ([]byte, error) { return nameOf(v, limitedResourceNames) }

func (v *health) UnmarshalText(name []byte) error { return setByName(v, name, healthNames) }
func (v *role) UnmarshalText(name []byte) error   { return setByName(v, name, roleNames) }

func (v *connectionState) UnmarshalText(name []byte) error {
	return setByName(v, name, connectionStateNames)
}

func (v *limitedResource) UnmarshalText(name []byte) error {
	return setByName(v, name, limitedResourceNames)
}

func nameOf[T ~uint8](v T, names []string) ([]byte, error) {
	if int(v) >= len(names) {
		return nil, fmt.Errorf("%T %d has no stored name", v, v)
	}
	return []byte(names[v]), nil
}

func setByName[T ~uint8](v *T, name []byte, names []string) error {
	i := slices.Index(names, string(name))
	if i < 0 {
		return fmt.Errorf("%.40q is no %T", name, *v)
	}
	*v = T(i)
	return nil
}
