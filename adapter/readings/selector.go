package readings

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// QueueLabel is the one label that an HPA may select on.
const QueueLabel = "queue"

// narrowing is a selector in terms of queue names.
type narrowing struct {
	// only is nil when any queue will do.
	only, except []string
}

func narrow(selector labels.Selector, ignoreCase bool) (narrowing, error) {
	var n narrowing
	if selector == nil || selector.Empty() {
		return n, nil
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Key() != QueueLabel {
			return n, fmt.Errorf("it has no label %q; the only one is %q", requirement.Key(), QueueLabel)
		}
		names := requirement.ValuesUnsorted()
		if ignoreCase {
			for i := range names {
				names[i] = strings.ToLower(names[i])
			}
		}
		slices.Sort(names)
		switch requirement.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			n.only = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !n.admits(name) })
		case selection.NotEquals, selection.NotIn:
			n.except = append(n.except, names...)
			n.only = slices.DeleteFunc(n.only, func(name string) bool { return slices.Contains(names, name) })
		case selection.Exists:
		default:
			return n, fmt.Errorf("the selector %q can match no queue", requirement.String())
		}
	}
	if len(requirements) == 0 || n.only != nil && len(n.only) == 0 {
		return n, fmt.Errorf("the selector %q can match no queue", selector.String())
	}
	return n, nil
}

func (n narrowing) admits(name string) bool {
	return (n.only == nil || slices.Contains(n.only, name)) && !slices.Contains(n.except, name)
}
