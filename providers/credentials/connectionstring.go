package credentials

import (
	"errors"
	"strings"
)

// SplitConnectionString returns the values of an Azure connection string by their keys, in lower
// case. It takes any order, stray spaces and quotes around the whole, which the SDKs don't. Its
// errors quote nothing, and follow the words "the connection string".
func SplitConnectionString(text string) (map[string]string, error) {
	fields := map[string]string{}
	// `az … --query` without `-o tsv` prints it in quotes.
	for part := range strings.SplitSeq(strings.Trim(strings.TrimSpace(text), `"'`), ";") {
		key, value, isPair := strings.Cut(part, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch earlier, repeated := fields[key]; {
		case !isPair && key == "":
		case !isPair:
			return nil, errors.New("has a part that isn't KEY=VALUE (is it still in base64?)")
		case repeated && earlier != value:
			return nil, errors.New("repeats a key with another value")
		case strings.ContainsAny(value, "\r\n"):
			return nil, errors.New("has a line break within a value")
		default:
			fields[key] = value
		}
	}
	return fields, nil
}
