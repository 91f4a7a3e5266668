package config

import (
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Unpack returns the configuration files within the given ones: those of ConfigMap manifests, those
// of Helm values, or else a file itself. Their problems give the outer file's name and lines.
func Unpack(outers ...File) ([]File, error) {
	var files, bare []File
	setBy := map[string]string{}
	for _, outer := range outers {
		roots, problem := documents(outer, maxManifestBytes)
		var inner []File
		for _, root := range roots {
			inner = append(inner, manifestFiles(outer, root)...)
			if !hasSection(root) {
				inner = append(inner, helmFiles(outer, root)...)
			}
		}
		for _, file := range inner {
			if other := setBy[file.helmKey]; other != "" && file.helmKey != "" {
				return nil, fmt.Errorf("%s and %s both set %s, which Helm merges: pipe the output of `helm template` to `check -`", other, outer.Name, file.helmKey)
			}
			setBy[file.helmKey] = outer.Name
		}
		switch {
		case len(inner) > 0:
			files = append(files, inner...)
		case problem != nil || slices.ContainsFunc(roots, hasSection):
			files = append(files, outer)
		case len(roots) == 0:
			return nil, fmt.Errorf("%s is empty", outer.Name) // as a failed export leaves it
		case valueOf(roots[0], "kind") != nil:
			return nil, fmt.Errorf("%s holds no ConfigMap with a key that ends in .yaml or .yml", outer.Name)
		default:
			bare = append(bare, outer)
		}
	}
	// Beside Helm values, a file with nothing like a section holds the chart's other values.
	if !slices.ContainsFunc(files, func(file File) bool { return file.helmKey != "" }) {
		files = append(files, bare...)
	}
	return files, nil
}

func hasSection(root *yaml.Node) bool {
	return slices.ContainsFunc(pairsOf(root), func(p pair) bool { return len(Nearest(p.name(), slices.Values(sectionKeys()), 1)) > 0 })
}

var sectionLine = regexp.MustCompile(`(?m)^(sources|metrics):`)

func manifestFiles(outer File, object *yaml.Node) []File {
	var files []File
	switch kind := valueOf(object, "kind"); {
	case kind == nil:
	case kind.Value == "ConfigMap":
		for _, p := range pairsOf(valueOf(object, "data")) {
			if IsFileName(p.name()) || sectionLine.MatchString(p.value.Value) {
				file := inner(outer, p.name(), p.value)
				file.misnamed = !IsFileName(p.name())
				files = append(files, file)
			}
		}
	case kind.Value == "List" && valueOf(object, "items") != nil:
		for _, item := range valueOf(object, "items").Content {
			files = append(files, manifestFiles(outer, follow(item))...)
		}
	}
	return files
}

func helmFiles(outer File, values *yaml.Node) []File {
	var files []File
	add := func(key string, value *yaml.Node) {
		file := inner(outer, key, value)
		file.helmKey = key
		files = append(files, file)
	}
	if value := valueOf(values, "config"); value != nil && !isNull(value) {
		add("config", value)
	}
	for _, p := range pairsOf(valueOf(values, "configFiles")) {
		add("configFiles."+p.name(), p.value)
	}
	return files
}

func inner(outer File, key string, value *yaml.Node) File {
	file := File{Name: outer.Name + " (" + key + ")", origin: outer.Name, embedded: true}
	switch {
	case value.Kind != yaml.ScalarNode || isNull(value):
		file.helmValue = value
	case value.Style&yaml.LiteralStyle != 0:
		file.Data, file.linesBefore = []byte(value.Value), value.Line
	default:
		// The lines of a quoted string aren't those of the outer file.
		file.Data, file.origin = []byte(value.Value), ""
	}
	return file
}

func valueOf(node *yaml.Node, key string) *yaml.Node {
	found, _ := child(node, key)
	return found.value
}

func pairsOf(node *yaml.Node) []pair {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	return pairs(node)
}
