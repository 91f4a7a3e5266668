package config

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// Unpack returns the configuration files within a file: those of its ConfigMap manifests, those of
// its Helm values, or else the file itself. Their problems give the outer file's name and lines.
// An empty file has none.
func Unpack(outer File) []File {
	roots, problem := documents(outer, maxManifestBytes)
	if len(roots) == 0 && problem == nil {
		return nil
	}
	var files []File
	for _, root := range roots {
		files = append(files, manifestFiles(outer, root)...)
		if !slices.ContainsFunc(sectionKeys(), func(key string) bool { return valueOf(root, key) != nil }) {
			files = append(files, helmFiles(outer, root)...)
		}
	}
	if len(files) == 0 {
		return []File{outer}
	}
	return files
}

func manifestFiles(outer File, object *yaml.Node) []File {
	var files []File
	switch kind := valueOf(object, "kind"); {
	case kind == nil:
	case kind.Value == "ConfigMap":
		for _, p := range pairsOf(valueOf(object, "data")) {
			if IsFileName(p.name()) {
				files = append(files, inner(outer, p.name(), p.value))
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
	if value := valueOf(values, "config"); value != nil {
		files = append(files, inner(outer, "config", value))
	}
	for _, p := range pairsOf(valueOf(values, "configFiles")) {
		files = append(files, inner(outer, p.name(), p.value))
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
